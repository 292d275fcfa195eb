runtime_src += files('choose.c', 'hot.c', 'probe.c', 'throttle.c', 'usage.c')
