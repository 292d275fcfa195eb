/* Keeps the tables of image/locks.h. Only the monitor thread calls this. */
#ifndef TF_HOOKS_LOCK_TABLE_H
#define TF_HOOKS_LOCK_TABLE_H

#include "image/locks.h"

/* The entry with the kind, the places and `is_brief` of `like`, marked as seen now. If there is no
 * room, it is one with the most functions in common, or null. */
struct tf_contention *tf_contention_seen(const struct tf_contention *like);

/* Null if there is no room. */
struct tf_lock_waiter *tf_lock_waiter_new(uint32_t thread);

#endif
