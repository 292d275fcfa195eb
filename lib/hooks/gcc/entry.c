#include "hooks/gcc/entry.h"

#include <dlfcn.h>
#include <stddef.h>

#include "arch/abi.h"
#include "base/imports.h"
#include "base/segment.h"
#include "hooks/gcc/hooks.h"

#define ENTER "__cyg_profile_func_enter"
#define EXIT "__cyg_profile_func_exit"

/* The exported hooks may be called before this library is relocated. */
static enum { CLOSED, ALONE, CHAINED } state;

/* Those that ours hide. */
static struct tracefit_hooks hidden;

/* Of the call of the program's hook that is under way, or 0. What that calls may be instrumented
 * now, and was not before. */
static _Thread_local uintptr_t their_frame __attribute__((tls_model("initial-exec")));

void tf_instrument_unwind_to(uintptr_t sp)
{
    if (sp > their_frame)
        their_frame = 0;
}

static void call_theirs(tf_function_hook *hook, void *function, void *call_site)
{
    if (!hook || their_frame)
        return;
    their_frame = (uintptr_t)__builtin_frame_address(0);
    hook(function, call_site);
    their_frame = 0;
}

static void enter_theirs(void *function, void *call_site, const struct tracefit_hooks *hooks)
{
    call_theirs(hooks->linked_enter, function, call_site);
}

static void exit_theirs(void *function, void *call_site, const struct tracefit_hooks *hooks)
{
    call_theirs(hooks->linked_exit, function, call_site);
}

static void enter_both(void *function, void *call_site, const struct tracefit_hooks *hooks)
{
    call_theirs(hooks->linked_enter, function, call_site);
    tf_instrument_enter(function);
}

static void exit_both(void *function, void *call_site, const struct tracefit_hooks *hooks)
{
    call_theirs(hooks->linked_exit, function, call_site);
    tf_instrument_leave(function);
}

#define EXPORTED_HOOK(name, alone, both)                                                           \
    TF_EXPORT tf_function_hook name;                                                               \
    void name(void *function, void *call_site)                                                     \
    {                                                                                              \
        if (TF_LIKELY(state == ALONE))                                                             \
            alone(function);                                                                       \
        else if (state == CHAINED)                                                                 \
            both(function, call_site, &hidden);                                                    \
    }

EXPORTED_HOOK(__cyg_profile_func_enter, tf_instrument_enter, enter_both)
EXPORTED_HOOK(__cyg_profile_func_exit, tf_instrument_leave, exit_both)

/* Code that got -finstrument-functions by hand was linked to libc's empty hooks, and asks for them
 * by libc's version. */
EXPORTED_HOOK(tf_enter_as_libc, tf_instrument_enter, enter_both)
EXPORTED_HOOK(tf_exit_as_libc, tf_instrument_leave, exit_both)
__asm__(".symver tf_enter_as_libc, " ENTER "@" TF_FIRST_LIBC_VERSION);
__asm__(".symver tf_exit_as_libc, " EXIT "@" TF_FIRST_LIBC_VERSION);

static bool is_together(const void *a, const void *b)
{
    struct dl_phdr_info object;
    return tf_object_at((uintptr_t)a, &object) && tf_object_holds(&object, (uintptr_t)b);
}

static tf_function_hook *if_theirs(void *hook)
{
    return is_together(&state, hook) || tf_is_in_libc(hook) ? NULL : (tf_function_hook *)hook;
}

void tf_instrument_open(void)
{
    hidden.linked_enter = if_theirs(dlsym(RTLD_NEXT, ENTER));
    hidden.linked_exit = if_theirs(dlsym(RTLD_NEXT, EXIT));
    dlerror();
    state = hidden.linked_enter || hidden.linked_exit ? CHAINED : ALONE;
}

const void *tf_instrument_connect(struct tracefit_hooks *hooks, bool records)
{
    if (!hooks->linked_enter)
        return (const void *)if_theirs(dlsym(RTLD_DEFAULT, ENTER));
    if (!if_theirs((void *)hooks->linked_enter))
        hooks->linked_enter = hidden.linked_enter;
    if (!if_theirs((void *)hooks->linked_exit))
        hooks->linked_exit = hidden.linked_exit;
    bool chained = hooks->linked_enter || hooks->linked_exit;
    /* A function does not mind more arguments than it takes. */
    typedef void any(void);
    hooks->exit = !chained  ? (tf_module_hook *)(any *)tf_instrument_leave
                  : records ? exit_both
                            : exit_theirs;
    hooks->enter = !chained  ? (tf_module_hook *)(any *)tf_instrument_enter
                   : records ? enter_both
                             : enter_theirs;
    /* The linker wraps no call within the object file that defines the hook. */
    const void *theirs = (const void *)hooks->linked_enter;
    return is_together(hooks, theirs) ? theirs : NULL;
}
