foreach name, dependency : {'parse': tui_dep, 'page': tui_dep, 'index': heap_internal_dep}
  program = executable('test_' + name, 'test_' + name + '.c',
    dependencies: [testing_dep, dependency],
  )
  test(name, program, suite: 'commands', timeout: 300)
endforeach
