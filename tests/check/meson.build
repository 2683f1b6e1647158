faults = executable('faults', 'faults.c', 'sample.c', dependencies: hrt_unsanitized_dep)
