# Code that runs inside hooks. See arch/registers.h for why it is compiled differently.
hook_src += files('core/path.c', 'core/region.c', 'core/thread.c', 'core/threads.c', 'core/write.c',
  'selective/burst.c', 'selective/detail.c', 'selective/rules.c',
  'call.c', 'enter_fast.c', 'fast.c', 'polls.c')
core_src += files('lifetime.c', 'setup.c')
runtime_src += files('forks.c')
