runtime_src += files('process.c')
flush_src += files('flush.c')
