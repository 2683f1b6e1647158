foreach name : ['locals', 'checking', 'closures']
  test(name,
    executable('test_' + name, 'test_' + name + '.c', dependencies: [testing_dep, hrt_dep]),
    suite: 'regions',
    timeout: 300,
  )
endforeach

misuse = executable('misuse', 'misuse.c',
  include_directories: tests_include,
  dependencies: hrt_unsanitized_dep,
)
test('region-inspection',
  executable('test_inspection', 'test_inspection.c', dependencies: testing_dep),
  depends: [heapscope, leaky_cache, misuse, sprig],
  suite: 'regions',
  timeout: 300,
)

manual = executable('manual', program_in_page.process(docs_dir / 'runtime.md'), dependencies: hrt_dep)

test_sprig = executable('test_sprig', 'test_sprig.c',
  include_directories: include_directories('../../runtime/examples/sprig'),
  link_with: sprig_compiler,
  dependencies: [testing_dep, hrt_dep],
)
test('sprig', test_sprig, depends: [manual, sprig], suite: 'regions', timeout: 300)
