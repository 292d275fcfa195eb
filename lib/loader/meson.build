core_src += files('scan.c')
runtime_src += files('exclusions.c', 'flush_library.c', 'functions.c')
