core_src += files('api.c')
