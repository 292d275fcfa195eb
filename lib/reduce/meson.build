hook_src += files('reduce.c', 'strategies.c')
