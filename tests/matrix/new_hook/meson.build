runtime_src += files('queue.c')
flush_src += files('flush.c')
