# The sources of events. Their classes are dropped in this order, unless the user gives another.
hooks = [
  'metric',
  'sample',
  'xray',
  'fentry',
  'gcc',
  'openmp',
  'user',
  'mpi',
  'lock',
]

hook_src += files('hook.c', 'marks.c', 'wrapper.c')
if tuned
  assembly_src += files('sled.c')
endif
core_src += files('thread_exit.c')
registry = ''
foreach hook : hooks
  subdir(hook)
  registry += '#include "hooks/@0@/hook.def"\n'.format(hook)
endforeach
