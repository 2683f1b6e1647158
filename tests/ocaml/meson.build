ocaml_testing_dep = declare_dependency(
  link_with: static_library('ocaml_testing', 'compilers.c', dependencies: testing_dep),
  dependencies: testing_dep,
)
