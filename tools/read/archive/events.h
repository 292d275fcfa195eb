/* Streams the events of an archive, one location after the other. So one file is open at a time
 * and memory depends only on the depth of the call stack, however many locations there are. What
 * needs two locations at once is the business of matcher.h.
 *
 * A visitor sees a repaired stream, and each repair counts as a fault: time never runs backwards,
 * calls nest and end, and an event with an undefined reference is left out. */
#ifndef TF_ARCHIVE_EVENTS_H
#define TF_ARCHIVE_EVENTS_H

#include "read/archive/event.h"

/* `work` names the pass in the progress line. A file that cannot be read is a fault. False if
 * a copy could not be written. */
bool tf_events_read(struct tf_archive *archive, const char *work, const struct tf_visitor *visitor);

/* After a pass over the location: counts a fault if it declared another number of events than it
 * has, and corrects that. */
void tf_check_event_count(struct tf_archive *archive, uint32_t location);

#endif
