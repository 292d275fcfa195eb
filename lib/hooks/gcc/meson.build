hook_src += files('hooks.c')
runtime_src += files('entry.c')
