core_src += files('api.c')
flush_src += files('flush.c')
