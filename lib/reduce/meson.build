hook_src += files('../image/strategies.c', 'anchors.c', 'census.c', 'choose.c', 'reduce.c')
