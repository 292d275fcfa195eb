runtime_src += files('futex.c', 'place.c', 'table.c', 'watch.c')
flush_src += files('flush.c')
