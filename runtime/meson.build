hrt_sources = []
subdir('heap')
subdir('snapshot')
subdir('regions')
subdir('closures')
subdir('values')

hrt_include = [include_directories('include'), decode_include]
hrt_args = strict_args + [
  '-DHRT_CODEC=DECODE_CODEC_' + get_option('codec').to_upper(),
  '-DHRT_VERSION="@0@"'.format(meson.project_version()),
]
hrt_lib = both_libraries('hrt', hrt_sources,
  include_directories: hrt_include,
  c_args: hrt_args,
  dependencies: threads_dep,
  link_whole: decode_lib,
  gnu_symbol_visibility: 'hidden',
  version: meson.project_version(),
  install: true,
)
hrt_dep = declare_dependency(
  include_directories: hrt_include,
  link_with: hrt_lib.get_static_lib(),
  dependencies: threads_dep,
)
meson.override_dependency('libhrt', hrt_dep)

install_subdir('include/hrt', install_dir: header_dir)
pkgconfig.generate(hrt_lib,
  name: 'libhrt',
  description: 'Embeddable runtime with tagged references, regions and an Immix collector',
  subdirs: 'heapscope',
)

# For programs whose cores are dumped, which a sanitizer's shadow memory would swamp.
hrt_unsanitized_dep = hrt_dep
if get_option('b_sanitize') != 'none'
  no_sanitizers = ['-fno-sanitize=all']
  hrt_unsanitized_dep = declare_dependency(
    include_directories: hrt_include,
    compile_args: no_sanitizers,
    link_args: no_sanitizers,
    dependencies: threads_dep,
    link_with: static_library('hrt-unsanitized', hrt_sources,
      files('../decode/error.c', '../decode/layout.c'),
      include_directories: hrt_include,
      c_args: hrt_args + no_sanitizers,
      build_by_default: false,
    ),
  )
endif

subdir('examples')
