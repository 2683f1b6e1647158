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

# With no test for an instrument and no frame address in the shadow stack, to show what they cost.
bare_args = ['-DHRT_WITHOUT_INSTRUMENTS', '-D__builtin_dwarf_cfa()=0']
bare_hrt = static_library('hrt-bare', hrt_sources,
  include_directories: [include_directories('../../../runtime'), hrt_include],
  c_args: hrt_args + bare_args,
  link_whole: decode_lib,
  gnu_symbol_visibility: 'hidden',
  build_by_default: false,
)
foreach program, source : {'trees': '../binary-trees.c', 'workloads': 'workloads.c'}
  executable(program + '-bare', source,
    c_args: bare_args,
    include_directories: [tests_include, hrt_include],
    link_with: bare_hrt,
    dependencies: threads_dep,
    build_by_default: false,
  )
endforeach
