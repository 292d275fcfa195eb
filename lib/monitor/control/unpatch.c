#include "monitor/control/unpatch.h"

#include "monitor/control/control.h"
#include "monitor/monitor.h"
#include "record/selective/detail.h"
#include "record/selective/rules.h"

#if TF_XRAY
#include "hooks/xray/hooks.h"
#include "patch/xray/sleds.h"
#endif

/* A quiet stretch must be this long, and this many times as long as patching takes. */
#define SHORTEST_QUIET_NS 2000000U
#define QUIET_PER_PATCH 40U

#define MAX_OPEN 512U

static struct tf_lock lock;
static bool ever_dormant;
static uint64_t patch_ns;

bool tf_unpatch_mutes(uintptr_t function)
{
    if (!__atomic_load_n(&tf_process.dormant, __ATOMIC_SEQ_CST))
        return false;
    tf_rules_borrow();
    bool ruled = tf_rules_cover(function);
    tf_rules_return();
    return !ruled;
}

#if TF_XRAY
static uintptr_t open_functions[MAX_OPEN];
static unsigned open_count;

static bool is_open(uintptr_t entry)
{
    for (unsigned i = 0; i < open_count; i++)
        if (open_functions[i] - entry < TF_SLED_SIZE)
            return true;
    return open_count == MAX_OPEN;
}

/* Stacks only shrink now, and frames are never freed. A call that is missed ends late. */
__attribute__((no_sanitize("thread"))) static void find_open_functions(void)
{
    open_count = 0;
    TF_FOR_EACH (struct tf_thread, thread, tf_buffer.header->threads) {
        for (const struct tf_frame *frame = thread->top; frame->parent; frame = frame->parent) {
            const struct tf_region *region = tf_at(frame->path->region);
            if (region && !region->name && !is_open(region->address))
                open_functions[open_count++] = region->address;
        }
    }
}

static bool never(uintptr_t function)
{
    (void)function;
    return false;
}

static void set_sleds(bool dormant)
{
    uint64_t start = tf_thread_cpu_ns();
    tf_sleds_mute_each(TF_MUTE_LEVEL, dormant ? tf_unpatch_mutes : never);
    if (dormant) {
        find_open_functions();
        tf_sleds_retire_each(TF_MUTE_LEVEL, is_open);
        TF_STORE(patch_ns, tf_thread_cpu_ns() - start);
    }
}
#else
static void set_sleds(bool dormant)
{
    (void)dormant;
}
#endif

void tf_unpatch_sleep(void)
{
    int owner = 0;
    if (tf_detail_needs_functions() || !tf_lock(&lock, &owner))
        return;
    if (!TF_LOAD(tf_process.dormant)) {
        /* Pairs with wake_functions in detail.c: either it sees this, or we see its need. */
        TF_STORE(ever_dormant, true);
        __atomic_store_n(&tf_process.dormant, true, __ATOMIC_SEQ_CST);
        if (tf_detail_needs_functions())
            TF_RELEASE(tf_process.dormant, false);
        else
            set_sleds(true);
    }
    tf_unlock(&lock);
    tf_detail_catch_up();
}

void tf_unpatch_wake(void *unused)
{
    (void)unused;
    int owner = 0;
    if (!tf_lock(&lock, &owner))
        return;
    /* The flag is cleared last, so that a second thread waits here until all is patched. */
    if (TF_LOAD(tf_process.dormant) && tf_detail_needs_functions()) {
        set_sleds(false);
        TF_RELEASE(tf_process.dormant, false);
    }
    tf_unlock(&lock);
    tf_monitor_wake(tf_control_task);
}

void tf_unpatch_sync(void)
{
    int owner = 0;
    if (!TF_LOAD(ever_dormant) || !tf_lock(&lock, &owner))
        return;
    set_sleds(TF_LOAD(tf_process.dormant));
    tf_unlock(&lock);
}

uint64_t tf_unpatch_step(void)
{
    static uint64_t last_need;
    uint64_t now = tf_monotonic_ns();
    uint64_t quiet = SHORTEST_QUIET_NS + QUIET_PER_PATCH * TF_LOAD(patch_ns);
    if (TF_LOAD(tf_process.dormant) || !(TF_LOAD(tf_image()->hooks) >> TF_HOOK_XRAY & 1))
        return UINT64_MAX;
    bool needed = tf_detail_needs_functions();
    if (__atomic_exchange_n(&tf_process.needed, false, __ATOMIC_RELAXED) || needed)
        last_need = now;
    else if (now - last_need >= quiet)
        tf_unpatch_sleep();
    /* A selected invocation may last for hours. */
    static uint64_t busy_since;
    if (!needed)
        busy_since = now;
    return quiet + (now - busy_since) / 4;
}
