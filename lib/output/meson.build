runtime_src += files('directory.c', 'persist.c', 'save.c')
