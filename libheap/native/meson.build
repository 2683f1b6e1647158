libheap_sources += files(
  'crash.c',
  'run.c',
  'threads.c',
)
