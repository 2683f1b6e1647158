subdir('support')

dump_include = include_directories('include')
dump_libraries = [
  dependency('libelf'),
  dependency('libarchive'),
]
dump_lib = static_library('dump',
  files(
  ),
  include_directories: dump_include,
  dependencies: [decode_dep, support_dep, dump_libraries],
  c_args: strict_args,
  gnu_symbol_visibility: 'hidden',
)
dump_dep = declare_dependency(
  include_directories: dump_include,
  link_with: dump_lib,
  dependencies: [decode_dep, support_dep, dump_libraries],
)
