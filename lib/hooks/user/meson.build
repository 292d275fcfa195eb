core_src += files('api.c')
runtime_src += files('control.c', 'fortran.c')
flush_src += files('flush.c')
