custom_target(output: 'tracefit.3', input: ['api_page.py', '../../include/tracefit.h'],
  command: [python, '@INPUT@', meson.project_version()], capture: true,
  install: true, install_dir: get_option('mandir') / 'man3')

# The tool writes these from its own tables, so it has to run here.
if meson.can_run_host_binaries()
  custom_target(output: 'tracefit.1', command: [tracefit, '--generate', 'man'], capture: true,
    install: true, install_dir: get_option('mandir') / 'man1')
  custom_target(output: 'tracefit', command: [tracefit, '--generate', 'bash'], capture: true,
    install: true, install_dir: get_option('datadir') / 'bash-completion' / 'completions')
endif
