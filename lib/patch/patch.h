/* Switches the hooks of functions on and off. A function is unpatched while any reason holds:
 *
 *   filter     the filter excludes it
 *   throttle   it costs too much, and no thread is in a call that a rule selected for `full`
 *   off        no thread records functions at its detail level, and this one has no rule
 *
 * That rewrites its sleds. The calls of -finstrument-functions cannot be removed, so such
 * a function goes into the table of muted.h instead; the hooks see to `filter` and `off`
 * themselves. The entry is unpatched first, and the exits once no call is open, so that open calls
 * still end.
 *
 * One lock guards all this. It is held only while patching, and nothing under it takes another, so
 * a hook may wait for it: through tf_call_preserving, hence the unused arguments. Only
 * tf_patch_add_module allocates; the rest may run on the monitor thread. */
#ifndef TF_PATCH_PATCH_H
#define TF_PATCH_PATCH_H

#include "patch/sleds.h"
#include "process/module.h"

/* Takes the tables of a module that was just loaded, which has none with -finstrument-functions. It
 * throttles again what was throttled when the module was last open. */
enum tf_sled_failure tf_patch_add_module(const struct tf_loaded *loaded,
                                         struct tf_sled_table *tables, tf_has_rule *has_rule);

/* The module whose tables have this key is about to go. Its sleds stay as they are, since at exit
 * its code may still run. */
void tf_patch_remove_module(const void *key);

/* A function that may be throttled. The caller sets `region`, `has_sleds` and `recursive`, zeroes
 * the rest, and never frees it. */
struct tf_patch_site {
    struct tf_patch_site *next;
    tf_ref region;
    bool has_sleds; /* a guess, until the first tf_patch_throttle corrects it */
    bool recursive; /* its exits do not wait for open calls, as the outermost may last for hours */
    bool listed : 1, throttled : 1;
    bool exits_remain; /* its entry is unpatched, and its exits are not yet */
};

/* Sets or clears the reason `throttle`. False if the function's hooks cannot be switched. */
bool tf_patch_throttle(struct tf_patch_site *site, bool throttled);

/* Unpatches the exits of a throttled function. False if an open call still needs them. */
bool tf_patch_remove_exits(struct tf_patch_site *site);

/* While this is on, the entry of each function that is unpatched for the reason `throttle` alone
 * calls a bare counter. It returns whether it is on. */
bool tf_patch_count(bool on);

/* A thread begins or ends a selected call. While any is in one, the reason `throttle` is ignored:
 * every throttled function is patched before the first of these returns. */
void tf_patch_suspend_throttling(void *unused);
void tf_patch_resume_throttling(void *unused);

struct tf_suspension {
    bool active;
    uint64_t total_ns; /* since the process started */
};

/* It also catches up with a suspend or resume that timed out on the lock. */
struct tf_suspension tf_patch_suspension(void);

/* Sets the reason `off` unless `is_needed`, and returns whether it did so just now. It asks after
 * it has set tf_patch_is_off. A thread that comes to need functions does the reverse, so one of the
 * two sees the other. */
bool tf_patch_switch_off(bool (*is_needed)(void), tf_has_rule *has_rule);

/* Clears the reason `off`, and wakes the monitor thread, which runs less often while that holds. */
void tf_patch_switch_on(void *unused);

/* The rules have changed, and with them the functions that the reason `off` spares. */
void tf_patch_follow_rules(tf_has_rule *has_rule);

bool tf_patch_is_off(void);

#endif
