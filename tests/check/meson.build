faults = executable('faults', 'faults.c', 'sample.c', dependencies: hrt_unsanitized_dep)
verified = executable('verified', 'verified.c', 'sample.c', dependencies: [heap_dep, hrt_dep])

check_tests = {
  'rules': [heap_dep],
  'commands': [],
  'verify': [heap_dep, hrt_dep, declare_dependency(sources: files('sample.c'))],
}
foreach name, dependencies : check_tests
  program = executable('test_' + name, 'test_' + name + '.c',
    dependencies: [testing_dep, dependencies],
  )
  test('check-' + name, program, suite: 'check', depends: [faults, verified, heapscope], timeout: 300)
endforeach

mutations = executable('test_mutations', 'test_mutations.c',
  dependencies: [heap_internal_dep, ocaml_testing_dep],
)
mutated = [faults, heapscope, leaky_cache]
test('check-mutations', mutations, args: '100', suite: 'check', depends: mutated, timeout: 300)
test('check-mutations-1000', mutations, suite: ['check', 'long'], depends: mutated, timeout: 300)

wrapped = []
foreach function : ['malloc', 'calloc', 'realloc', 'reallocarray', 'strdup', 'vasprintf', 'free']
  wrapped += '-Wl,--wrap=' + function
endforeach
no_memory = executable('test_no_memory', 'test_no_memory.c',
  dependencies: [heap_dep, ocaml_testing_dep],
  link_args: wrapped,
)
test('check-no-memory', no_memory, suite: ['check', 'long'], depends: [faults, heapscope], timeout: 300)

# The recipe in docs/ci.md, which .ci/checks/heap follows.
add_test_setup('heap',
  exe_wrapper: [heapscope.full_path(), 'run', '--every-gc', '--'],
  timeout_multiplier: 10,
)
test('sample-heap', faults, args: 'none', suite: 'programs', depends: heapscope)
foreach name : ['exceptions', 'lists', 'vectors']
  test('sprig-' + name, sprig,
    args: meson.project_source_root() / 'runtime/examples/sprig/programs' / name + '.sprig',
    suite: 'programs',
  )
endforeach
