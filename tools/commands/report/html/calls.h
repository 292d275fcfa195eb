/* The calls of the page's timeline. They are reduced much as the recorder reduces them:
 * when there is no more room, the lowest band is dropped. So memory is bounded, every call from
 * the resolution on is kept under its callers, and time steps thin out evenly. Calls that reach
 * into a held window stay whatever their band, and a finding's close-up has a cut of its own. */
#ifndef TF_HTML_CALLS_H
#define TF_HTML_CALLS_H

#include "commands/report/html/catalog.h"
#include "commands/report/html/closeups.h"
#include "commands/report/html/lanes.h"
#include "commands/report/html/windows.h"

struct tf_calls;

struct tf_calls *tf_calls_new(const struct tf_catalog *catalog, const struct tf_lanes *lanes,
                              struct tf_page_windows *windows, struct tf_closeups *closeups);
void tf_calls_free(struct tf_calls *calls);

/* Takes each call of a location as it ends, with times in nanoseconds. */
void tf_calls_begin_location(struct tf_calls *calls, uint32_t location);
void tf_calls_add(struct tf_calls *calls, uint32_t function, size_t depth, uint64_t start,
                  uint64_t end);

/* Whether none was dropped for want of room. */
bool tf_calls_are_complete(const struct tf_calls *calls);

/* The step, in nanoseconds, to which times may be rounded at the present resolution. */
uint64_t tf_calls_unit(const struct tf_calls *calls);

/* Drops more until the calls take at most `room` bytes of the page. Then sets `depth` and `calls`
 * in each of `timeline.lanes`, and `resolution`, `callsInTrace`, `callsOnPage`, `tooDeep` and
 * `histogram` in `timeline`. A lane's calls are encoded depth by depth: their count, and for each
 * the gap before it, its duration and its region. */
void tf_calls_write(struct tf_calls *calls, json_t *timeline, uint64_t unit, size_t room);

#endif
