ocaml_testing_dep = declare_dependency(
  link_with: static_library('ocaml_testing', 'compilers.c', dependencies: testing_dep),
  dependencies: testing_dep,
)

ocaml_harness_dep = declare_dependency(
  link_with: static_library('ocaml_harness', 'harness.c',
    dependencies: [ocaml_testing_dep, heap_dep.partial_dependency(includes: true)],
  ),
  dependencies: [ocaml_testing_dep, heap_dep],
)
foreach name, suites : {
  'roots': ['ocaml'],
  'names': ['ocaml'],
  'faults': ['ocaml'],
  'versions': ['ocaml'],
  'stops': ['ocaml'],
  'builds': ['ocaml', 'long'],
}
  test('ocaml-' + name,
    executable('test_' + name, 'test_' + name + '.c', dependencies: ocaml_harness_dep),
    suite: suites,
    depends: heapscope,
    timeout: 300,
  )
endforeach
# .ci/checks/ocaml runs this one, having installed the programs.
executable('test_programs', 'test_programs.c', dependencies: ocaml_harness_dep)
executable('fuzz_seed', 'fuzz_seed.c', dependencies: ocaml_harness_dep)
