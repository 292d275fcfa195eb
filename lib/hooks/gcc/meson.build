hook_src += files('hooks.c')
runtime_src += files('cost.c', 'entry.c')
