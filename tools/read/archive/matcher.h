/* Message matching: brings together the events that belong to one message, collective, thread team
 * or lock.
 *
 * Messages pair as in MPI: per (communicator, sender, receiver, tag), in the order in which sends
 * and receives were posted. The threads of a rank share its channels. Collectives and teams pair
 * by their order on a communicator. It is all done by sorting in scratch files, so memory stays
 * the same however far apart the two sides are. What does not pair counts as a fault and is not
 * passed on. */
#ifndef TF_ARCHIVE_MATCHER_H
#define TF_ARCHIVE_MATCHER_H

#include "read/archive/event.h"
#include "read/archive/participant.h"

struct tf_matcher;

/* Whether an MPI function is a test or a probe. */
bool tf_is_poll(const char *name);

struct tf_matcher *tf_matcher_new(struct tf_archive *archive);
/* Takes every event of a location, in order, and then its end. */
void tf_matcher_add(struct tf_matcher *matcher, const struct tf_event *event);
void tf_matcher_end_location(struct tf_matcher *matcher);
/* Calls `visitor` for all that pairs, in no particular order, and frees `matcher`. */
void tf_matcher_finish(struct tf_matcher *matcher, const struct tf_match_visitor *visitor);

#endif
