model_lib = static_library('model', 'model.c', 
  dependencies: [testing_dep, heap_internal_dep.partial_dependency(includes: true)],
)
foreach name : ['random_graphs']
  program = executable('test_' + name, 'test_' + name + '.c',
    link_with: model_lib,
    dependencies: [testing_dep, heap_dep],
  )
  test(name, program, suite: 'analysis', timeout: 300)
endforeach

shapes = executable('shapes', 'fixtures/shapes.c',
  include_directories: tests_include,
  dependencies: hrt_unsanitized_dep,
  override_options: ['b_sanitize=none'],
)
