runtime_src += files('actions.c', 'control.c', 'reload.c', 'requests.c', 'rule_set.c', 'snapshot.c',
  'hang_timeout.c', 'subprocess.c', 'unpatch.c')
runtime_args += '-DTF_TOOL="@0@"'.format(get_option('prefix') / get_option('bindir') / 'tracefit')
