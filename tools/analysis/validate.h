/* Looks for every fault of a trace. The reader and the matcher find most; here are the rules for
 * the messages, collectives and teams that did match. */
#ifndef TF_ANALYSIS_VALIDATE_H
#define TF_ANALYSIS_VALIDATE_H

#include "read/archive/archive.h"

struct tf_matched {
    uint64_t messages, collectives, teams;
};

/* Reads all events, and counts what is wrong in `archive->faults`. */
struct tf_matched tf_validate(struct tf_archive *archive);

#endif
