workloads = executable('workloads', 'workloads.c',
  include_directories: tests_include,
  dependencies: hrt_dep,
)
executable('snapshot-pause', 'snapshot_pause.c', dependencies: hrt_dep)
executable('operations', 'operations.c', dependencies: hrt_dep)
executable('trees-arena', 'peer_trees.c', c_args: '-DPEER_ARENA')
executable('trees-malloc', 'peer_trees.c', c_args: '-DPEER_MALLOC')

boehm_dep = dependency('bdw-gc', required: false)
if boehm_dep.found()
  foreach name, arguments : {'boehm': [], 'boehm-tuned': ['-DBOEHM_TUNED']}
    foreach program, source : {'trees': 'peer_trees.c', 'workloads': 'workloads.c'}
      executable(program + '-' + name, source,
        c_args: arguments + '-DPEER_BOEHM',
        include_directories: tests_include,
        dependencies: [boehm_dep, threads_dep],
        build_by_default: false,
      )
    endforeach
  endforeach
endif
