#include "record/instrument/hooks.h"

#include "record/excluded.h"
#include "record/fast.h"
#include "record/instrument/muted.h"

static void enter(uintptr_t function, uintptr_t sp)
{
    if (tf_is_excluded(function)) {
        tf_instrument_mute(function, true);
        return;
    }
    struct tf_local *local = tf_open(sp);
    if (!local) {
        tf_count_untimed(function);
        return;
    }
    tf_enter(local, function, sp, TF_BY_FUNCTION);
    tf_close(local);
}

static void leave(uintptr_t function, uintptr_t sp)
{
    struct tf_local *local = tf_is_excluded(function) ? NULL : tf_open(sp);
    if (local) {
        tf_leave(local, function, sp, TF_BY_FUNCTION);
        tf_close(local);
    }
}

#if TF_ASSEMBLY
void tf_instrument_enter_slowly(uintptr_t function)
{
    enter(function, TF_FRAME_ADDRESS());
}

void tf_instrument_leave_slowly(uintptr_t function)
{
    leave(function, TF_FRAME_ADDRESS());
}
#else
void __cyg_profile_func_enter(void *address, void *call_site)
{
    (void)call_site;
    uintptr_t function = (uintptr_t)address, sp = TF_FRAME_ADDRESS();
    if (!tf_is_muted(function) && !tf_enter_fast(function, sp, sp + sizeof(void *), function))
        enter(function, sp);
}

/* A call that began before its function was muted still ends. */
static bool is_top_call(uintptr_t function)
{
    const struct tf_frame *top = tf_self->stored.top;
    return top && (top->match & ~TF_MATCH_SLOWLY) == function;
}

void __cyg_profile_func_exit(void *address, void *call_site)
{
    (void)call_site;
    uintptr_t function = (uintptr_t)address, sp = TF_FRAME_ADDRESS();
    if ((!tf_is_muted(function) || is_top_call(function)) && !tf_leave_fast(sp, function))
        leave(function, sp);
}
#endif
