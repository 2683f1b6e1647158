specimen = executable('specimen', 'specimen.c',
  dependencies: threads_dep,
  link_args: '-Wl,--build-id',
  override_options: ['b_sanitize=none', 'debug=true', 'optimization=2'],
)
dump_helpers = static_library('dump-helpers', 'helpers.c', dependencies: [testing_dep, dump_dep])
foreach name : ['cores', 'files', 'live', 'debug']
  program = executable('test_' + name, 'test_@0@.c'.format(name),
    link_with: dump_helpers,
    dependencies: [testing_dep, dump_dep],
  )
  test('dump-' + name, program, suite: 'dump', depends: specimen, timeout: 300)
  if name == 'debug'
    test('dump-toolchains', program,
      args: 'long', suite: ['dump', 'long'], depends: specimen, timeout: 300)
  endif
endforeach

patient = executable('patient', 'patient.c',
  dependencies: hrt_unsanitized_dep,
  override_options: ['debug=true'],
)
test('dump-commands',
  executable('test_commands', 'test_commands.c', dependencies: testing_dep),
  suite: 'dump',
  depends: [heapscope, patient, leaky_cache],
  timeout: 300,
)
