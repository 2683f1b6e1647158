subdir('support')

dump_include = include_directories('include')
# Releases before 2022 have no pkg-config file.
libdwarf_dep = dependency('libdwarf', required: false, method: 'pkg-config')
if not libdwarf_dep.found()
  libdwarf_dep = cc.find_library('dwarf', has_headers: 'libdwarf/libdwarf.h')
endif
dump_libraries = [
  libdwarf_dep,
  dependency('libelf'),
  dependency('libarchive'),
  dependency('libdeflate'),
]
dump_lib = static_library('dump',
  files(
    'core/decompress.c',
    'core/identify.c',
    'core/notes.c',
    'core/open.c',
    'core/segments.c',
    'dump.c',
    'dwarf/die.c',
    'dwarf/expression.c',
    'dwarf/frames.c',
    'dwarf/locate.c',
    'dwarf/names.c',
    'dwarf/reader.c',
    'dwarf/sieve.c',
    'dwarf/state.c',
    'dwarf/types.c',
    'dwarf/unwind.c',
    'elf/file.c',
    'elf/format.c',
    'elf/identity.c',
    'elf/modules.c',
    'elf/search.c',
    'elf/symbols.c',
    'files.c',
    'live/child.c',
    'live/copy.c',
    'live/freeze.c',
    'live/plan.c',
    'live/proc.c',
    'live/process.c',
    'live/save.c',
    'memory.c',
    'ranges.c',
    'threads.c',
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
