/* Memory for the table entries that a thread makes as it goes: frames, paths and regions. */
#ifndef TF_RECORD_CORE_ENTRIES_H
#define TF_RECORD_CORE_ENTRIES_H

#include "buffer/tables.h"
#include "record/core/thread.h"

/* A cache line of zeros, or null. `state` is claimed, or null. When the table area is full the
 * entry comes from a bin, if there is a `state` and the tables have not had their share of the
 * bins. */
void *tf_entry_alloc(struct tf_thread_state *state, enum tf_need need);

#endif
