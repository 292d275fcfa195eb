/* The close-up of a finding is the time and the ranks that the page opens for it. Where the page
 * must drop calls, it holds those in the close-ups of findings that have a spot. Each close-up has
 * a room of its own, and drops its lowest band when that is full. */
#ifndef TF_HTML_CLOSEUPS_H
#define TF_HTML_CLOSEUPS_H

#include "analysis/findings/findings.h"
#include "commands/report/html/lanes.h"

#define TF_CLOSEUP_RANKS 8U

struct tf_closeup {
    uint64_t from, to;
    uint32_t ranks[TF_CLOSEUP_RANKS]; /* rising */
    uint32_t rank_count;              /* 0 for all */
};

struct tf_closeup tf_closeup_of(const struct tf_finding *finding, const struct tf_lanes *lanes);

struct tf_closeups;

/* Also gives a lane to each spot that has none. */
struct tf_closeups *tf_closeups_new(const struct tf_findings *found, struct tf_lanes *lanes);
void tf_closeups_free(struct tf_closeups *closeups);

/* Takes each call once. */
void tf_closeups_count(struct tf_closeups *closeups, uint32_t lane, uint64_t start, uint64_t end,
                       uint8_t band);
bool tf_closeups_hold(const struct tf_closeups *closeups, uint32_t lane, uint64_t start,
                      uint64_t end, uint8_t band);

/* The length of the shortest that is held, or UINT64_MAX. */
uint64_t tf_closeups_shortest(const struct tf_closeups *closeups);

#endif
