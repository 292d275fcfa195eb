#include "monitor/control/unpatch.h"

#include "patch/patch.h"
#include "record/selective/detail.h"
#include "record/selective/rules.h"

/* Functions must have gone unneeded for this long, plus this many times what unpatching takes. */
#define SHORTEST_QUIET_NS 2000000U
#define QUIET_PER_PATCH 40U

static uint64_t patch_ns;

void tf_unpatch_if_off(void)
{
    if (tf_detail_needs_functions())
        return;
    uint64_t start = tf_thread_cpu_ns();
    tf_rules_borrow();
    if (tf_patch_switch_off(tf_detail_needs_functions, tf_rules_cover))
        TF_STORE(patch_ns, tf_thread_cpu_ns() - start);
    tf_rules_return();
    tf_detail_catch_up();
}

uint64_t tf_unpatch_step(void)
{
    static uint64_t last_need, busy_since;
    uint64_t now = tf_monotonic_ns();
    uint64_t quiet = SHORTEST_QUIET_NS + QUIET_PER_PATCH * TF_LOAD(patch_ns);
    bool needed = tf_detail_needs_functions();
    /* In case the thread that needs them timed out on the lock. */
    if (needed && tf_patch_is_off())
        tf_patch_switch_on(NULL);
    if (tf_patch_is_off() || !(TF_LOAD(tf_image()->hooks) & TF_HOOKS_WITH_SLEDS))
        return UINT64_MAX;
    if (__atomic_exchange_n(&tf_process.needed, false, __ATOMIC_RELAXED) || needed)
        last_need = now;
    else if (now - last_need >= quiet)
        tf_unpatch_if_off();
    /* Back off: a selected call may last for hours. */
    if (!needed)
        busy_since = now;
    return quiet + (now - busy_since) / 4;
}
