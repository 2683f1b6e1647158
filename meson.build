project('heapscope', 'c',
  version: '0.1.0',
  meson_version: '>=1.0.1',
  # On a Debian without dpkg-dev, Meson would choose lib64, which nothing there searches.
  default_options: ['c_std=gnu11', 'buildtype=debugoptimized', 'warning_level=2', 'libdir=lib'],
)

cc = meson.get_compiler('c')
pkgconfig = import('pkgconfig')
threads_dep = dependency('threads')
header_dir = get_option('includedir') / 'heapscope'

add_project_arguments(
  '-D_GNU_SOURCE',
  '-D_FILE_OFFSET_BITS=64',
  '-Wformat=2',
  '-Wmissing-prototypes',
  '-Wshadow',
  '-Wstrict-prototypes',
  '-Wundef',
  '-Wvla',
  '-Wwrite-strings',
  language: 'c',
)
strict_args = ['-Wconversion', '-Wcast-qual']

# Counting bits is the inner step of the object index and of the sweep.
if host_machine.cpu_family() == 'x86_64'
  strict_args += cc.get_supported_arguments('-mpopcnt')
endif

subdir('decode')
subdir('runtime')

if get_option('inspector') and not meson.is_subproject()
  subdir('dump')
  subdir('libheap')
  subdir('tui')
  cmocka_dep = dependency('cmocka', required: get_option('tests'))
  if cmocka_dep.found()
    subdir('tests')
  endif
endif
