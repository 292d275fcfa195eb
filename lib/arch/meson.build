hook_src += files('clock.c', 'registers.c', 'system.c')
