runtime_src += files('progress.c')
