binary_trees = executable('binary-trees', 'binary-trees.c', dependencies: hrt_dep)
subdir('collector')
foreach name : ['values', 'operations']
  executable('bench-' + name, 'values' / name + '.c', sample_sources,
    include_directories: tests_include, dependencies: hrt_dep)
endforeach

executable('stopwatch', 'dumps/stopwatch.c', dependencies: hrt_dep)

executable('calls', 'surface/calls.c', include_directories: tests_include, dependencies: heap_dep)
executable('crowd', 'surface/crowd.c', dependencies: hrt_dep)
executable('bench-boxes', 'browser/boxes.c', dependencies: hrt_dep)
executable('bench-typist', 'browser/typist.c', dependencies: cc.find_library('util'))
executable('check-shapes', 'check/shapes.c', include_directories: tests_include, dependencies: hrt_dep)
