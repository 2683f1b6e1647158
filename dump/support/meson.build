xxhash_dep = dependency('libxxhash')
support_include = include_directories('.')
support_lib = static_library('support',
  files(
    'headroom.c',
    'map.c',
    'pages.c',
    'parallel.c',
    'string_pool.c',
    'text.c',
    'vector.c',
    'whole_file.c',
  ),
  dependencies: [threads_dep, xxhash_dep],
  c_args: strict_args,
  gnu_symbol_visibility: 'hidden',
)
support_dep = declare_dependency(
  include_directories: support_include,
  link_with: support_lib,
  dependencies: [threads_dep, xxhash_dep],
)
