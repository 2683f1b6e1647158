# Each target is NAME.c, with the dependencies given here. .ci/checks/fuzz builds them with
# libFuzzer; in any other build they replay the files named on their command line.
fuzz_targets = {
  'baseline': [tui_dep],
  'deserialize': [hrt_dep, declare_dependency(sources: sample_sources)],
  'core': [dump_dep, declare_dependency(link_args: '-Wl,--wrap=dump_open_regular')],
  'hrt': [heap_internal_dep, declare_dependency(sources: files('patched_core.c'))],
  'ocaml': [heap_internal_dep, declare_dependency(sources: files('patched_core.c'))],
  'scheme': [heap_dep],
}

has_libfuzzer = '-fsanitize=fuzzer-no-link' in get_option('c_args')
fuzzers = []
foreach name, dependencies : fuzz_targets
  fuzzers += executable('fuzz-' + name, name + '.c', has_libfuzzer ? [] : 'replay.c',
    dependencies: dependencies,
    include_directories: tests_include,
    link_args: has_libfuzzer ? ['-fsanitize=fuzzer'] : [],
    build_by_default: false,
  )
endforeach
alias_target('fuzzers', fuzzers)
