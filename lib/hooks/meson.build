hook_src += files('hook.c', 'marks.c', 'wrapper.c')

foreach hook : ['xray', 'gcc', 'user', 'openmp', 'sample', 'metric']
  subdir(hook)
endforeach
