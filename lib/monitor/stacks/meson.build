runtime_src += files('blocked.c', 'cfi.c', 'frames.c', 'peek.c', 'ring.c')
