#include "record/instrument/hooks.h"

#include "record/excluded.h"
#include "record/fast.h"

#define SET_COUNT 4096U

/* Each function has two places. Only the pages that are written take memory. */
static uintptr_t muted[SET_COUNT][2];

TF_INLINE uintptr_t *places_of(uintptr_t function)
{
    return muted[function / 16 % SET_COUNT];
}

TF_INLINE bool is_muted(uintptr_t function)
{
    const uintptr_t *places = places_of(function);
    return TF_LOAD(places[0]) == function || TF_LOAD(places[1]) == function;
}

bool tf_instrument_mute(uintptr_t function, bool mute)
{
    for (unsigned i = 0; i < 2 && is_muted(function) != mute; i++) {
        uintptr_t expected = mute ? 0 : function;
        TF_SWAP_IF(places_of(function)[i], expected, mute ? function : 0);
    }
    return is_muted(function) == mute;
}

void tf_instrument_forget(uintptr_t low, uintptr_t high)
{
    for (unsigned set = 0; set < SET_COUNT; set++)
        for (unsigned i = 0; i < 2; i++)
            if (TF_LOAD(muted[set][i]) - low < high - low)
                TF_STORE(muted[set][i], 0);
}

__attribute__((noinline)) static void enter_slowly(uintptr_t function, uintptr_t sp)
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

__attribute__((noinline)) static void leave_slowly(uintptr_t function, uintptr_t sp)
{
    struct tf_local *local = tf_is_excluded(function) ? NULL : tf_open(sp);
    if (local) {
        tf_leave(local, function, sp, TF_BY_FUNCTION);
        tf_close(local);
    }
}

/* Out of line, so that a muted function's hook saves no register. */
__attribute__((noinline)) static void enter(uintptr_t function, uintptr_t sp)
{
    if (TF_UNLIKELY(!tf_enter_fast(function, sp, sp + sizeof(void *), function)))
        enter_slowly(function, sp);
}

__attribute__((noinline)) static void leave(uintptr_t function, uintptr_t sp)
{
    if (TF_UNLIKELY(!tf_leave_fast(sp, function)))
        leave_slowly(function, sp);
}

TF_EXPORT void __cyg_profile_func_enter(void *function, void *call_site);
TF_EXPORT void __cyg_profile_func_exit(void *function, void *call_site);

void __cyg_profile_func_enter(void *function, void *call_site)
{
    (void)call_site;
    if (!is_muted((uintptr_t)function))
        enter((uintptr_t)function, TF_FRAME_ADDRESS());
}

void __cyg_profile_func_exit(void *function, void *call_site)
{
    (void)call_site;
    /* A call that began before its function was muted still ends. */
    const struct tf_frame *top = tf_self->stored.top;
    if (!is_muted((uintptr_t)function) ||
        (top && (top->match & ~TF_MATCH_SLOWLY) == (uintptr_t)function))
        leave((uintptr_t)function, TF_FRAME_ADDRESS());
}
