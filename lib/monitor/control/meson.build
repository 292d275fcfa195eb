runtime_src += files('actions.c', 'answers.c', 'api.c', 'rule_set.c', 'control.c', 'unpatch.c', 'fortran.c',
  'helper.c', 'listener.c', 'reload.c', 'snapshot.c')
runtime_args += '-DTF_TOOL="@0@"'.format(get_option('prefix') / get_option('bindir') / 'tracefit')
