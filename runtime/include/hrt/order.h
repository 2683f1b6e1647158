/* The one primitive behind "fill in, then publish". */
#ifndef HRT_ORDER_H
#define HRT_ORDER_H

/*
 * Keeps earlier stores ahead of later ones, for whoever stops this thread between the two. It
 * binds only the compiler, and costs no instruction.
 */
static inline __attribute__((always_inline)) void hrt_order_stores(void) {
    __atomic_signal_fence(__ATOMIC_SEQ_CST);
}

#endif
