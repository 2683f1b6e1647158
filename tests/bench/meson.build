binary_trees = executable('binary-trees', 'binary-trees.c', dependencies: hrt_dep)
subdir('collector')
