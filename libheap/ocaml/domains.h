/* Domains, and what their threads were doing when the program stopped. */
#ifndef OCAML_DOMAINS_H
#define OCAML_DOMAINS_H

#include "runtime.h"

enum {
    OCAML_MAX_DOMAINS = 4096
};

/* Replaces runtime->domains. It needs no spans, so a process may be merely stopped. */
void ocaml_find_domains(struct ocaml_runtime *runtime);

/* The domain state in a thread's local storage. 0 if it has none, as in OCaml 4. */
heap_addr ocaml_state_of_thread(const struct ocaml_runtime *runtime,
                                const struct dump_thread *thread);

/* NULL if it is no domain's. */
struct ocaml_domain *ocaml_domain_with_state(const struct ocaml_runtime *runtime, heap_addr state);

/* NULL if `address` is in no minor heap. */
const struct ocaml_domain *ocaml_domain_holding(const struct ocaml_runtime *runtime,
                                                heap_addr address);

/* Corrects the domains from the threads' registers, and says what may be half done. */
void ocaml_examine_threads(struct ocaml_runtime *runtime);

/* Whether nothing would be in doubt. Quick, since the process is waiting. */
bool ocaml_is_settled(struct dump *dump, void *heap);

#endif
