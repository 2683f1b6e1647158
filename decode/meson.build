decode_include = include_directories('include')
decode_lib = static_library('decode',
  files(
    'error.c',
    'layout.c',
    'minimize.c',
  ),
  include_directories: decode_include,
  c_args: strict_args,
  gnu_symbol_visibility: 'hidden',
)
decode_dep = declare_dependency(include_directories: decode_include, link_with: decode_lib)

install_subdir('include/decode', install_dir: header_dir)
