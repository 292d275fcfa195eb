runtime_src += files('monitor.c', 'series/rows.c', 'series/series.c')

subdir('stacks')
subdir('estimates')
subdir('throttle')
subdir('control')
