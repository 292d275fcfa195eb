runtime_src += files('choose.c', 'cost.c', 'probe.c', 'switch.c', 'throttle.c', 'watch.c')
