/* Interposes _Unwind_SetIP, with which a language's runtime picks the catch block or the clean-up
 * where an exception or a cancellation goes on. See unwind_to.h.
 *
 * It is the one call that names the target frame before any code runs there. The plainer ones fail:
 * - __cxa_throw and _Unwind_RaiseException come before the target is known.
 * - __cxa_begin_catch comes after the destructors, which would be shown under calls that have
 *   ended, and never for pthread_exit, a cancellation or a panic of Rust's.
 * - The personality routines are one for each language, and would need the same look-up as below.
 *
 * The context is opaque, and only the unwinder that made it can read it. That is the one that the
 * caller would have been bound to. It may have come later, by dlopen, where RTLD_NEXT does not find
 * it, and there may be several. */
#include <dlfcn.h>
#include <errno.h>
#include <stddef.h>
#include <unwind.h>

#include "arch/compiler.h"
#include "interpose/unwind_to.h"

#define MAX_CALLERS 32U

struct unwinder {
    __typeof__(_Unwind_SetIP) *set_ip;
    __typeof__(_Unwind_GetCFA) *get_cfa;
};

static struct unwinder first; /* the program's, if it had one from the start */

/* Else the unwinder of each place that calls us. */
static struct {
    const void *caller; /* stored last */
    struct unwinder unwinder;
} known[MAX_CALLERS];
static unsigned known_count;

/* A handle of the library that holds `address`, or null. */
static void *open_holder(const void *address)
{
    Dl_info info;
    return address && dladdr(address, &info) ? dlopen(info.dli_fname, RTLD_LAZY | RTLD_NOLOAD)
                                             : NULL;
}

/* Finds the unwinder by a function of its that we do not interpose. Closes `scope`, and keeps the
 * unwinder's library open. */
static struct unwinder find_in(void *scope)
{
    struct unwinder found = {NULL, NULL};
    if (!scope)
        return found;
    void *library = open_holder(dlsym(scope, "_Unwind_SetGR"));
    if (library)
        found =
            (struct unwinder){dlsym(library, "_Unwind_SetIP"), dlsym(library, "_Unwind_GetCFA")};
    dlclose(scope);
    return found;
}

__attribute__((constructor(101))) static void find_first(void)
{
    int saved = errno;
    first = find_in(dlopen(NULL, RTLD_LAZY));
    errno = saved;
}

static struct unwinder unwinder_of(const void *caller)
{
    for (unsigned i = 0; i < MAX_CALLERS; i++)
        if (TF_ACQUIRE(known[i].caller) == caller)
            return known[i].unwinder;

    int saved = errno;
    struct unwinder found = find_in(dlopen(NULL, RTLD_LAZY));
    if (!found.set_ip)
        found = find_in(open_holder(caller));
    if (!found.set_ip)
        found = find_in(dlopen("libgcc_s.so.1", RTLD_LAZY));
    errno = saved;

    unsigned place =
        TF_LOAD(known_count) < MAX_CALLERS ? TF_FETCH_ADD(known_count, 1) : MAX_CALLERS;
    if (place < MAX_CALLERS) {
        known[place].unwinder = found;
        TF_RELEASE(known[place].caller, caller);
    }
    return found;
}

TF_EXPORT void _Unwind_SetIP(struct _Unwind_Context *context, uintptr_t address)
{
    struct unwinder unwinder = first.set_ip ? first : unwinder_of(__builtin_return_address(0));
    if (unwinder.get_cfa)
        tf_unwind_to(unwinder.get_cfa(context), false);
    // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): some unwinder has made the context
    unwinder.set_ip(context, address);
}
