hook_src += files('marks.c')

foreach hook : ['xray', 'gcc', 'user', 'openmp', 'sample', 'metric']
  subdir(hook)
endforeach
