sample_sources = files('sample.c')

foreach name : ['compare', 'serialize', 'custom', 'tagged']
  test('values-' + name,
    executable('test-' + name, 'test_' + name + '.c', 'fixture.c', sample_sources,
      c_args: '-DCOMPILER="@0@"'.format(cc.cmd_array()[-1]),
      dependencies: [testing_dep, hrt_dep, heap_dep]),
    suite: 'values', timeout: 300)
endforeach

wrapped = '-Wl,--wrap=malloc,--wrap=calloc,--wrap=realloc,--wrap=reallocarray,--wrap=strdup'
test('values-no-memory',
  executable('test-no-memory', 'test_no_memory.c', 'fixture.c', sample_sources,
    link_args: wrapped, dependencies: [testing_dep, hrt_dep]),
  suite: 'values', timeout: 300)

stress_exe = executable('stress', 'stress.c', sample_sources,
  include_directories: tests_include, dependencies: hrt_unsanitized_dep)
test('values-stress', stress_exe, suite: 'values', timeout: 300)

test('values-formats', executable('test-formats', 'test_formats.c', dependencies: testing_dep),
  depends: heapscope, suite: 'values', timeout: 300)
executable('write-snapshot', 'version-1/write_snapshot.c', sample_sources,
  include_directories: tests_include, dependencies: hrt_dep, build_by_default: false)

# For .ci/checks/cross.
executable('list-graph', 'list_graph.c', dependencies: [heap_dep, support_dep])
