hrt_sources += files(
  'address_map.c',
  'assembly.c',
  'compare.c',
  'custom.c',
  'deserialize.c',
  'hash.c',
  'plan.c',
  'print.c',
  'serialize.c',
  'sharing.c',
  'wire.c',
  'word_stack.c',
)
