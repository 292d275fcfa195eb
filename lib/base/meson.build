hook_src += files('clock.c', 'strbuf.c', 'system.c')
core_src += files('descriptors.c', 'dynamic.c', 'imports.c', 'proc_file.c', 'segment.c')
runtime_src += files('run_queue.c')
