hook_src += files('hooks.c')
runtime_src += files('cost.c', 'entry.c')

# GCC instruments before it inlines. Intrinsics would not link, and the accessors of the C++ library
# would be most of the run. The last four are CUDA's headers and what nvcc generates. Each has a
# flag of its own, since nvcc and its wrappers split a flag at commas.
gcc_hook_flags = ['-finstrument-functions',
  '-finstrument-functions-exclude-function-list=__cyg_profile_func_']
foreach part : ['/usr/include/', '/include/c++/', '/lib/gcc/', '/lib64/gcc/',
    '/targets/@0@-linux/include/'.format(host_machine.cpu_family()), '/crt/link.stub',
    '_dlink.reg.c', '.cudafe1.']
  gcc_hook_flags += '-finstrument-functions-exclude-file-list=' + part
endforeach
