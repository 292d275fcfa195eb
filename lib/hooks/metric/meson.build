runtime_src += files('cgroup.c', 'cpus.c', 'file_calls.c', 'files.c', 'heap.c', 'machine.c',
  'process.c', 'sites.c', 'usage.c')
flush_src += files('flush.c', 'flush_machine.c')
