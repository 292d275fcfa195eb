# Code that runs inside hooks. See arch/registers.h for why it is compiled differently.
hook_src += files('core/entries.c', 'core/path.c', 'core/region.c', 'core/stack.c', 'core/steps.c',
  'core/thread.c', 'core/threads.c', 'core/write.c',
  'selective/burst.c', 'selective/detail.c', 'selective/polls.c', 'selective/rules.c',
  'selective/scopes.c', 'selective/selective.c',
  'call.c', 'claim.c', 'counters.c', 'fast.c', 'finished.c', 'suspend.c')
core_src += files('core/location.c', 'setup.c')
runtime_src += files('forks.c')
