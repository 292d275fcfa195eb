runtime_src += files('monitor.c', 'series/rows.c', 'series/series.c')

subdir('throttle')
subdir('control')
