/* The windows on the page. Where it must drop calls or arrows, it still holds as many windows whole
 * as a share of its room allows: the slow ones, then the first steps of typical ones all over the
 * run, then the rest of those. An earlier pass finds out what each would take. */
#ifndef TF_HTML_WINDOWS_H
#define TF_HTML_WINDOWS_H

#include <jansson.h>

#include "commands/report/html/lanes.h"
#include "read/archive/event.h"
#include "read/profile/profile.h"

struct tf_page_windows;

struct tf_page_windows *tf_page_windows_new(const struct tf_profile *profile,
                                            const struct tf_lanes *lanes);
void tf_page_windows_free(struct tf_page_windows *windows);

/* Takes each Enter and each send. Then chooses what to hold. */
void tf_page_windows_weigh(struct tf_page_windows *windows, const struct tf_event *event);
void tf_page_windows_choose(struct tf_page_windows *windows);

/* Whether some of the time between `from` and `to` is held, so that nothing in it is dropped. */
bool tf_page_windows_hold(struct tf_page_windows *windows, uint64_t from, uint64_t to);
/* For when `all` calls or arrows are too many, of which `held` are held. If that is nearly all, no
 * window is held any longer, or nothing would be left of the rest of the run. */
void tf_page_windows_give_way(struct tf_page_windows *windows, size_t held, size_t all);

/* In the order of tf_windows_by_interest. `complete`: the page has dropped nothing at all. */
json_t *tf_page_windows_list(const struct tf_page_windows *windows, bool complete);

#endif
