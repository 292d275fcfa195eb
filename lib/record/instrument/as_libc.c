/* Code that got -finstrument-functions by hand was linked to libc's empty hooks, and asks for them
 * by libc's version. These answer to it, and jump on to the real ones. */
#include "arch/compiler.h"

#if defined(__x86_64__)
#define LIBC_VERSION "GLIBC_2.2.5"
#else
#define LIBC_VERSION "GLIBC_2.17"
#endif

void __cyg_profile_func_enter(void *function, void *call_site);
void __cyg_profile_func_exit(void *function, void *call_site);

__asm__(".symver tf_enter_as_libc, __cyg_profile_func_enter@" LIBC_VERSION);
__asm__(".symver tf_exit_as_libc, __cyg_profile_func_exit@" LIBC_VERSION);

TF_EXPORT void tf_enter_as_libc(void *function, void *call_site)
{
    __cyg_profile_func_enter(function, call_site);
}

TF_EXPORT void tf_exit_as_libc(void *function, void *call_site)
{
    __cyg_profile_func_exit(function, call_site);
}
