libheap_sources = files(
  'core/edges.c',
  'core/index_build.c',
  'core/index_search.c',
  'core/object.c',
  'core/open.c',
  'core/summary.c',
  'core/target.c',
  'core/trace.c',
)
libheap_dependencies = [cc.find_library('m')]
subdir('hrt')
subdir('ocaml')
subdir('check')
subdir('analysis')
subdir('native')
subdir('explain')

heap_include = include_directories('include')
heap_internal_include = include_directories('.')
heap_lib = static_library('heap',
  libheap_sources,
  include_directories: [heap_include, heap_internal_include],
  dependencies: [dump_dep, libheap_dependencies],
  c_args: strict_args,
  gnu_symbol_visibility: 'hidden',
)
# Only this one is installed: an archive would bring its inner names into the user's program.
libheap = shared_library('heap', link_whole: heap_lib, version: meson.project_version(), install: true)

heap_dep = declare_dependency(
  include_directories: [heap_include, decode_include],
  link_with: heap_lib,
)
# For tests of the inner workings.
heap_internal_dep = declare_dependency(
  include_directories: heap_internal_include,
  dependencies: [heap_dep, dump_dep],
)

install_subdir('include/heap', install_dir: header_dir)
pkgconfig.generate(libheap,
  name: 'libheap',
  filebase: 'libheap',
  description: 'Decodes and validates heaps, and says who holds their memory',
  subdirs: 'heapscope',
)
