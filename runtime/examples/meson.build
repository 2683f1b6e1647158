# Its cores are dumped in tests, which a sanitizer's shadow memory would swamp.
leaky_cache = executable('leaky-cache', 'leaky-cache.c',
  c_args: strict_args,
  dependencies: hrt_unsanitized_dep,
)

sprig_compiler = static_library('sprig-compiler',
  files('sprig/code.c', 'sprig/compiler.c', 'sprig/lexer.c', 'sprig/parser.c'),
  c_args: strict_args,
  dependencies: hrt_dep,
)
sprig = executable('sprig',
  files('sprig/machine.c', 'sprig/main.c', 'sprig/values.c'),
  c_args: strict_args,
  link_with: sprig_compiler,
  dependencies: hrt_dep,
)
