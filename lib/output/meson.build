runtime_src += files('directory.c', 'save.c')
