faults = executable('faults', 'faults.c', 'sample.c', dependencies: hrt_unsanitized_dep)
verified = executable('verified', 'verified.c', 'sample.c', dependencies: [heap_dep, hrt_dep])

check_tests = {
  'rules': [heap_dep],
  'commands': [],
  'verify': [heap_dep, hrt_dep, declare_dependency(sources: files('sample.c'))],
}
foreach name, dependencies : check_tests
  program = executable('test_' + name, 'test_' + name + '.c',
    dependencies: [testing_dep, dependencies],
  )
  test('check-' + name, program, suite: 'check', depends: [faults, verified, heapscope], timeout: 300)
endforeach
