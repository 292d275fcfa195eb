hook_src += files('clock.c', 'strbuf.c', 'system.c')
core_src += files('dynamic.c', 'imports.c', 'segment.c')
runtime_src += files('descriptors.c', 'proc_file.c', 'run_queue.c')
