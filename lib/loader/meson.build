core_src += files('scan.c')
runtime_src += files('code.c', 'exclusions.c', 'flush_library.c', 'functions.c')
