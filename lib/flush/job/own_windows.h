/* The windows that one rank's image has. */
#ifndef TF_FLUSH_JOB_OWN_WINDOWS_H
#define TF_FLUSH_JOB_OWN_WINDOWS_H

#include "flush/state/state.h"
#include "image/windows.h"

struct tf_own_window {
    struct tf_window stored; /* within the run */
    enum tf_window_reason reason;
};

/* What lasts from the last step on has a priority below that of any window. */
#define TF_LAST_STEP_PRIORITY 0U

/* Null if the process had no windows. */
const struct tf_windows *tf_windows_of(struct tf_flush *flush);

/* Those from the priority in `least` on, for each reason, by rising start. Free the result. */
struct tf_bytes tf_own_windows(struct tf_flush *flush, const uint32_t least[TF_WINDOW_REASON_N]);

/* Whether `cut` has closed nothing. */
bool tf_cut_is_pristine(const struct tf_flush *flush, const struct tf_cut *cut);

#endif
