tui_sources = files(
  'cli/arguments.c',
  'cli/command.c',
  'cli/help.c',
  'cli/invocation.c',
  'cli/outfile.c',
  'cli/parse.c',
  'cli/parse_object.c',
  'inspect/commands.c',
  'inspect/field.c',
  'inspect/roots.c',
  'inspect/show.c',
  'inspect/summary.c',
  'inspect/target.c',
  'page/format.c',
  'page/page.c',
  'page/print.c',
  'page/progress.c',
  'page/value.c',
)
tui_dependencies = [heap_dep, support_dep, dependency('jansson'), cc.find_library('m')]
subdir('browser')
subdir('check')
subdir('decode')
subdir('memory')
subdir('native')
subdir('regions')

tui_args = strict_args + ['-DHEAPSCOPE_VERSION="@0@"'.format(meson.project_version())]
tui_lib = static_library('tui', tui_sources, dependencies: tui_dependencies, c_args: tui_args)
tui_dep = declare_dependency(
  include_directories: include_directories('.'),
  link_with: tui_lib,
  dependencies: tui_dependencies,
)
heapscope = executable('heapscope', 'main.c', dependencies: tui_dep, c_args: tui_args, install: true)

help_files = []
if meson.can_run_host_binaries()
  help_files += custom_target('manual',
    output: 'heapscope.1',
    command: [heapscope, '--print-manual'],
    capture: true,
    install: true,
    install_dir: get_option('mandir') / 'man1',
  )
  help_files += custom_target('completion',
    output: 'heapscope.bash',
    command: [heapscope, '--print-bash-completion'],
    capture: true,
    install: true,
    install_dir: get_option('datadir') / 'bash-completion' / 'completions',
  )
endif
