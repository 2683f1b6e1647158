hrt_sources += files(
  'arenas.c',
  'checking.c',
  'copy.c',
  'modes.c',
  'regions.c',
  'sites.c',
)
