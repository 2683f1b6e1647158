libheap_sources += files(
  'fields.c',
  'header.c',
  'readings.c',
  'scheme.c',
  'word.c',
)
