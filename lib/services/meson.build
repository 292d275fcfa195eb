runtime_src += files('functions.c', 'keeper.c', 'output.c', 'plugin.c', 'save.c')
