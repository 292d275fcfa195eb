#include "patch/patch.h"

#include "base/assert.h"
#include "base/clock.h"
#include "base/lock.h"
#include "patch/muted.h"
#include "process/wakeup.h"

/* Shadow stacks are read while their threads run. Frames are never freed, and a call whose exit is
 * unpatched too early ends when the stack pointer is seen to have passed it. */
#define READS_STACKS __attribute__((no_sanitize("thread")))
#define FOR_EACH_OPEN_CALL(frame)                                                                  \
    TF_FOR_EACH (struct tf_thread, thread, tf_buffer.header->threads)                              \
        for (const struct tf_frame *(frame) = thread->top; (frame)->parent;                        \
             (frame) = (frame)->parent)

/* It also guards the protection of the pages: two patchers would take it from each other. */
static struct tf_lock lock;
static struct tf_patch_site *sites;
static bool off;

/* The count changes outside the lock, so a time-out on that loses no update. */
static uint32_t selected_calls;
static struct tf_suspension suspension; /* as the code is patched; without the one that is active */
static uint64_t suspended_since;

static bool switch_site(struct tf_patch_site *site)
{
    const struct tf_region *region = tf_at(site->region);
    const struct tf_module *module = tf_at(TF_ACQUIRE(region->module));
    /* Its address may be another function's by now. */
    if (module && TF_LOAD(module->unloaded))
        return false;
    bool unpatched = site->throttled && !suspension.active;
    enum tf_sled_outcome outcome = TF_SLEDS && site->has_sleds
                                       ? tf_sleds_set_throttled(region->address, unpatched)
                                       : TF_SLED_MISSING;
    TF_STORE(site->exits_remain, unpatched && outcome == TF_SLED_CHANGED);
    /* A library that is closed catches up in tf_patch_add_module. */
    if (outcome != TF_SLED_MISSING)
        return outcome != TF_SLED_FAILED;
    /* One module can hold objects of both kinds. */
    TF_STORE(site->has_sleds, false);
    return tf_set_muted(region->address, unpatched);
}

READS_STACKS static bool has_open_call(tf_ref region)
{
    FOR_EACH_OPEN_CALL (frame)
        if (frame->path && frame->path->region == region)
            return true;
    return false;
}

static void remove_exits(struct tf_patch_site *site)
{
    if (TF_SLEDS && site->exits_remain &&
        (TF_LOAD(site->recursive) || !has_open_call(site->region))) {
        TF_ASSERT(site->throttled);
        tf_sleds_remove_exits(((const struct tf_region *)tf_at(site->region))->address);
        TF_STORE(site->exits_remain, false);
    }
}

static void switch_throttled_sites(uintptr_t low, uintptr_t high)
{
    for (struct tf_patch_site *site = sites; site; site = site->next) {
        const struct tf_region *region = tf_at(site->region);
        if (site->throttled && region->address - low < high - low && switch_site(site))
            remove_exits(site);
    }
}

bool tf_patch_throttle(struct tf_patch_site *site, bool throttled)
{
    if (!tf_lock(&lock, &site))
        return false;
    if (!site->listed) {
        site->next = sites;
        site->listed = true;
        sites = site;
    }
    site->throttled = throttled;
    bool switched = switch_site(site);
    if (!switched) {
        site->throttled = false;
        TF_STORE(site->exits_remain, false);
    }
    tf_unlock(&lock);
    return switched;
}

bool tf_patch_remove_exits(struct tf_patch_site *site)
{
    if (TF_LOAD(site->exits_remain) && tf_lock(&lock, &site)) {
        remove_exits(site);
        tf_unlock(&lock);
    }
    return !TF_LOAD(site->exits_remain);
}

bool tf_patch_count(bool on)
{
    /* Without the fence, a sled cannot be aimed elsewhere under running threads. */
    static bool has_fence;
    if (on && !has_fence && !(has_fence = tf_fence_all_threads()))
        return false;
    if (tf_lock(&lock, &on)) {
        if (TF_SLEDS && !tf_sleds_set_counting(on) && on)
            tf_sleds_set_counting(on = false);
        TF_STORE(tf_muted_are_counted, on);
        tf_unlock(&lock);
    }
    return TF_LOAD(tf_muted_are_counted);
}

static void follow_selected_calls(void)
{
    bool active = __atomic_load_n(&selected_calls, __ATOMIC_SEQ_CST);
    if (active == suspension.active)
        return;
    suspension.active = active;
    if (active)
        suspended_since = tf_monotonic_ns();
    else
        TF_STORE(suspension.total_ns, suspension.total_ns + tf_monotonic_ns() - suspended_since);
    switch_throttled_sites(0, UINTPTR_MAX);
}

/* A second thread that begins a selected call takes the lock too, to wait until all is patched. */
static void count_selected_call(int change)
{
    /* A signal handler may have jumped out of the hook that was to count the beginning. */
    if (change < 0 && !TF_LOAD(selected_calls))
        return;
    __atomic_fetch_add(&selected_calls, (uint32_t)change, __ATOMIC_SEQ_CST);
    if (tf_lock(&lock, &change)) {
        follow_selected_calls();
        tf_unlock(&lock);
    }
}

void tf_patch_suspend_throttling(void *unused)
{
    (void)unused;
    count_selected_call(1);
}

void tf_patch_resume_throttling(void *unused)
{
    (void)unused;
    count_selected_call(-1);
}

struct tf_suspension tf_patch_suspension(void)
{
    struct tf_suspension now = {true, TF_LOAD(suspension.total_ns)};
    if (tf_lock(&lock, &now)) {
        follow_selected_calls();
        now = suspension;
        now.total_ns += now.active ? tf_monotonic_ns() - suspended_since : 0;
        tf_unlock(&lock);
    }
    return now;
}

bool tf_patch_is_off(void)
{
    return __atomic_load_n(&off, __ATOMIC_SEQ_CST);
}

READS_STACKS static void unpatch_all_but(tf_has_rule *has_rule)
{
    if (!TF_SLEDS)
        return;
    tf_sleds_set_off(has_rule);
    FOR_EACH_OPEN_CALL (frame) {
        const struct tf_region *region = frame->path ? tf_at(frame->path->region) : NULL;
        if (region && !region->name)
            tf_sleds_mark_open(region->address);
    }
    tf_sleds_remove_exits_of_all();
}

bool tf_patch_switch_off(bool (*is_needed)(void), tf_has_rule *has_rule)
{
    if (!tf_lock(&lock, &has_rule))
        return false;
    bool switches = !__atomic_exchange_n(&off, true, __ATOMIC_SEQ_CST);
    if (switches && is_needed()) {
        TF_RELEASE(off, false);
        switches = false;
    }
    if (switches)
        unpatch_all_but(has_rule);
    tf_unlock(&lock);
    return switches;
}

void tf_patch_switch_on(void *unused)
{
    if (tf_lock(&lock, &unused)) {
        if (TF_SLEDS && off)
            tf_sleds_set_off(NULL);
        /* Last, so that a second thread waits for the lock until all is patched. */
        TF_RELEASE(off, false);
        tf_unlock(&lock);
    }
    tf_wakeup_post();
}

void tf_patch_follow_rules(tf_has_rule *has_rule)
{
    if (!tf_lock(&lock, &has_rule))
        return;
    if (off)
        unpatch_all_but(has_rule);
    tf_unlock(&lock);
}

enum tf_sled_failure tf_patch_add_module(const struct tf_loaded *loaded,
                                         struct tf_sled_table *tables, tf_has_rule *has_rule)
{
    enum tf_sled_failure failure = tables ? TF_SLEDS_BUSY : TF_SLEDS_WORK;
    tf_unmute_range(loaded->module.low, loaded->module.high);
    if (tf_lock(&lock, &failure)) {
        if (TF_SLEDS)
            failure = tf_sleds_install(&tables, off ? has_rule : NULL);
        switch_throttled_sites(loaded->module.low, loaded->module.high);
        tf_unlock(&lock);
    }
    if (TF_SLEDS)
        tf_sleds_free(tables);
    return failure;
}

void tf_patch_remove_module(const void *key)
{
    if (TF_SLEDS && tf_lock(&lock, &key)) {
        tf_sleds_remove(key);
        tf_unlock(&lock);
    }
}
