runtime_src += files('dlclose.c', 'exit.c', 'signal.c', 'unwind.c', 'unwind_to.c')
interpose_src += files('process.c', 'pthread.c')
if host_machine.cpu_family() == 'x86_64'
  runtime_src += files('fiber.c', 'vfork.c', '../arch/x86_64/interpose/longjmp.c',
    '../arch/x86_64/interpose/returns_twice.S')
endif
if have_libunwind
  interpose_src += files('signal_masks.c')
endif
