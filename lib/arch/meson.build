hook_src += files('registers.c')
core_src += files('stack.c')
assembly_src = tuned ? files('x86_64/hooks/entry.S', 'x86_64/hooks/offsets.c') : []
if host_machine.cpu_family() == 'x86_64'
  runtime_src += files('x86_64/interpose/returns_twice.S')
endif
