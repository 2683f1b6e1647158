model_lib = static_library('model', 'model.c',
  dependencies: [testing_dep, heap_internal_dep.partial_dependency(includes: true)],
)

fixtures = []
foreach name : ['awkward', 'shapes']
  fixtures += executable(name, 'fixtures' / name + '.c',
    include_directories: tests_include,
    dependencies: hrt_unsanitized_dep,
  )
endforeach

foreach name : ['random_graphs', 'paths', 'retainers', 'diff', 'limits', 'commands', 'exports',
                'ocaml_leaks']
  program = executable('test_' + name, 'test_' + name + '.c',
    link_with: model_lib,
    dependencies: [testing_dep, ocaml_testing_dep, heap_internal_dep],
  )
  test('analysis-' + name, program,
    depends: [heapscope, leaky_cache, fixtures],
    suite: name == 'ocaml_leaks' ? ['analysis', 'long'] : 'analysis',
    timeout: 300,
  )
endforeach
