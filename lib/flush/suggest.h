/* What to leave out of the next run: the functions that cost much and tell little. */
#ifndef TF_FLUSH_SUGGEST_H
#define TF_FLUSH_SUGGEST_H

#include "flush/state/state.h"

/* On rank 0, writes them as a filter file and, after a run with hooks of GCC's, as a flag for
 * it. */
void tf_suggestions_write(struct tf_flush *flush);

#endif
