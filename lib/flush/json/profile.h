/* Writes profile.jsonl. */
#ifndef TF_FLUSH_JSON_PROFILE_H
#define TF_FLUSH_JSON_PROFILE_H

#include "flush/state/state.h"

/* Collective. */
void tf_profile_write(struct tf_flush *flush);

#endif
