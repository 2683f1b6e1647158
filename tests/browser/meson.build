oddities = executable('oddities', 'oddities.c', dependencies: hrt_unsanitized_dep)
browsing = static_library('browsing', 'heaps.c', 'tmux.c', dependencies: ocaml_testing_dep)

foreach name, suites : {'views': [], 'manners': [], 'stories': [], 'random': ['long'], 'work': ['long']}
  test('browser-' + name,
    executable('test_' + name, 'test_' + name + '.c', link_with: browsing, dependencies: ocaml_testing_dep),
    depends: [heapscope, leaky_cache, oddities],
    suite: ['browser'] + suites,
    timeout: 300,
  )
endforeach
