/* Memory for the table entries that a thread makes as it goes: frames, paths and regions. */
#ifndef TF_RECORD_CORE_ENTRIES_H
#define TF_RECORD_CORE_ENTRIES_H

#include "buffer/tables.h"
#include "record/core/thread.h"

/* A cache line of zeros, or null. `state` is claimed, or null. When the table area is full the
 * entry comes from a bin, if there is a `state` and the tables have not had their share of the
 * bins. */
void *tf_entry_alloc(struct tf_thread_state *state, enum tf_need need);

/* Samples reach every function of every library, and must leave room for exact hooks. */
static inline enum tf_need tf_need_of(unsigned class_, enum tf_need usual)
{
    return class_ == TF_CLASS_SAMPLE ? TF_NEED_SAMPLE : usual;
}

#endif
