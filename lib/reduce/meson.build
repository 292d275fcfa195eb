hook_src += files('../image/strategies.c', 'anchors.c', 'choose.c', 'reduce.c')
