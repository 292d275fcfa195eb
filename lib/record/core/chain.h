/* The chains of the hash tables of regions and paths. */
#ifndef TF_RECORD_CORE_CHAIN_H
#define TF_RECORD_CORE_CHAIN_H

#include "buffer/tables.h"

/* Takes `entry` from one chain to another; `link` is its field for that. Others may be adding to
 * either, but one that searches meanwhile may miss. One caller at a time. */
static inline void tf_chain_move(tf_ref *from, tf_ref *to, void *entry, tf_ref *link)
{
    tf_ref own = tf_ref_of(entry), first = own;
    if (!TF_SWAP_IF(*from, first, *link)) {
        ptrdiff_t offset = (char *)link - (char *)entry;
        while (TF_LOAD(*from) && TF_LOAD(*from) != own)
            from = (tf_ref *)((char *)tf_at(TF_ACQUIRE(*from)) + offset);
        if (!TF_LOAD(*from))
            return;
        TF_RELEASE(*from, *link);
    }
    tf_table_publish(to, entry, link);
}

#endif
