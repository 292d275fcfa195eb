# A header here declares what each CPU's folder defines. `hook_cpu` is also on the include path.
# CPU/FOLDER/ holds that CPU's part of lib/FOLDER/.
hook_src += files(hook_cpu / 'registers.c', hook_cpu / 'syscall.c')
assembly_src = tuned ? files('x86_64/record/offsets.c', 'x86_64/hooks/gcc/hooks.S',
  'x86_64/hooks/sled.S', 'x86_64/hooks/xray/hooks.S', 'x86_64/hooks/fentry/hooks.S',
  'x86_64/record/counters.S') : []
if tuned
  core_src += files('x86_64/cpu.c')
endif

if host_machine.cpu_family() == 'x86_64'
  core_src += files('x86_64/fp_environment.c', 'x86_64/stack.S')
  runtime_src += files('x86_64/runtime/crash/signal_frame.c')
else
  core_src += files('generic/fp_environment.c', 'generic/stack.c')
  runtime_src += files('generic/runtime/crash/signal_frame.c')
  runtime_deps += m_dep
endif
