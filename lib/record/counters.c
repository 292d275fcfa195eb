#include "record/counters.h"

#include "record/claim.h"

_Thread_local struct tf_call_counters *tf_own_counters __attribute__((tls_model("initial-exec")));
uintptr_t tf_counted[TF_COUNTER_SLOTS];
static unsigned used;

/* The slot that holds `address`, or the free one that would. */
TF_INLINE size_t slot_for(uintptr_t address, bool *found)
{
    size_t slot = address / 16 % TF_COUNTER_SLOTS;
    while (TF_UNLIKELY(!(*found = TF_LOAD(tf_counted[slot]) == address)) &&
           TF_LOAD(tf_counted[slot]))
        slot = (slot + 1) % TF_COUNTER_SLOTS;
    return slot;
}

unsigned tf_counter_find(uintptr_t address)
{
    bool found;
    size_t slot = slot_for(address, &found);
    return found ? (unsigned)slot : TF_NO_COUNTER;
}

unsigned tf_counter_add(uintptr_t address)
{
    bool found;
    size_t slot = slot_for(address, &found);
    if (!found && used == TF_MAX_COUNTED)
        return TF_NO_COUNTER;
    used += !found;
    TF_STORE(tf_counted[slot], address);
    return (unsigned)slot;
}

TF_REALIGNS_STACK __attribute__((noinline)) void tf_provide_counters(void)
{
    struct tf_thread_state *state = tf_claim(TF_FRAME_ADDRESS(), true);
    if (!state)
        return;
    if (!state->counters && !state->lacks_counters) {
        TF_RELEASE(state->counters, tf_map_anonymous(sizeof(struct tf_call_counters)));
        TF_STORE(state->lacks_counters, !state->counters);
    }
    tf_own_counters = state->counters;
    tf_release(state);
}

/* False if no function has that address. */
TF_INLINE bool count(uintptr_t address)
{
    bool found;
    size_t slot = slot_for(address, &found);
    if (TF_UNLIKELY(found && !tf_own_counters))
        tf_provide_counters();
    if (TF_LIKELY(found && tf_own_counters))
        tf_own_counters->calls[slot]++;
    return found;
}

#if TF_ASSEMBLY
void tf_count_sled_slowly(void)
#else
void tf_count_sled(void)
#endif
{
    uintptr_t address = (uintptr_t)__builtin_return_address(0);
    if (!count(address))
        count(address + TF_NESTED_SHIFT);
}

void tf_count_muted(uintptr_t function)
{
    count(function);
}
