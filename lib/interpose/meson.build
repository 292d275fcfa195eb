interpose_src += files('allocator.c', 'dlclose.c', 'exit.c', 'process.c', 'pthread.c', 'signal.c',
  'syscall.c', 'unwind.c', 'unwind_to.c')
if host_machine.cpu_family() == 'x86_64'
  interpose_src += files('fiber.c', 'vfork.c', '../arch/x86_64/interpose/longjmp.c',
    '../arch/x86_64/interpose/returns_twice.S', '../arch/x86_64/interpose/setcontext.c')
endif
if have_libunwind
  interpose_src += files('signal_masks.c')
endif
