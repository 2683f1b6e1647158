foreach name, dependency : {'parse': tui_dep, 'page': tui_dep, 'index': heap_internal_dep}
  program = executable('test_' + name, 'test_' + name + '.c',
    dependencies: [testing_dep, dependency],
  )
  test(name, program, suite: 'commands', timeout: 300)
endforeach

test_usage = executable('test_usage', 'test_usage.c', dependencies: [testing_dep, tui_dep])
test('usage', test_usage, suite: 'commands', depends: [heapscope, help_files], timeout: 300)

suspect = executable('suspect', program_in_page.process(docs_dir / 'library.md'), dependencies: heap_dep)
test_sources = executable('test_sources', 'test_sources.c', dependencies: testing_dep)
test('sources', test_sources, suite: 'commands', depends: [heapscope, leaky_cache, suspect], timeout: 300)

# It makes builds of its own, so a sanitized run would only repeat it.
if get_option('b_sanitize') == 'none'
  test_install = executable('test_install', 'test_install.c', dependencies: testing_dep)
  test('install', test_install, suite: ['commands', 'long'], timeout: 900)
endif
