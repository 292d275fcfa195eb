# Code that runs inside hooks. See arch/registers.h for why it is compiled differently.
hook_src += files('call.c', 'detail.c', 'marks.c', 'module.c', 'path.c', 'polls.c', 'region.c',
  'text.c', 'thread.c', 'threads.c', 'write.c', 'instrument/hooks.c')
hook_src += files('excluded.c', 'fast.c', 'instrument/muted.c')
assembly_src = tuned ? files('x86_64/hooks.S', 'x86_64/offsets.c', 'xray/hooks.c') : []
hook_src += files('burst.c', 'rules.c')
hook_src += files('children.c', 'signal_stack.c')
runtime_src += files('jump/land.c', 'jump/unwind.c')
if host_machine.cpu_family() == 'x86_64'
  runtime_src += files('jump/calls.S', 'jump/fiber.c', 'jump/longjmp.c', 'jump/vfork.c')
endif
core_src += files('lifetime.c', 'module_scan.c', 'notes.c', 'setup.c', 'user/api.c')
hook_src += files('mpi/fast.c')

have_xray = get_option('xray').require(tuned,
  error_message: 'XRay hooks need x86-64 and -Dportable=false').allowed()
if have_xray
  runtime_src += files('xray/sleds.c', 'xray/stubs.c')
endif
runtime_args += '-DTF_XRAY=@0@'.format(have_xray ? 1 : 0)

runtime_src += files('series/rows.c', 'series/series.c', 'starvation.c', 'proc_file.c')
runtime_src += files('series/rows.c', 'series/series.c')

runtime_src += files('metric/process.c', 'unload.c')
stand_in_src += files('instrument/as_libc.c')
subdir('openmp')
subdir('sample')
