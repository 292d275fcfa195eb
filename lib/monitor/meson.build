runtime_src += files('monitor.c', 'cost/ip_ring.c', 'cost/watch.c', 'series/rows.c', 'series/series.c')
runtime_src += files('series/baseline.c')

subdir('stacks')
subdir('estimates')
subdir('throttle')
subdir('progress')
subdir('control')
