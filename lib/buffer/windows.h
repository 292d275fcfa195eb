/* Where sealed bins are while the process has windows (image/windows.h). It knows no policy.
 *
 *   sealed --> held: the step under way --> the step before --+--> a window's --+
 *                                                             |                 | it is dropped
 *                           free list <-- if its partition <--+--> a gap's <----+
 *                                         is closed
 *
 * Each of those is a list of lots. Windows of one reason go by rising priority, so a bin that
 * reaches into several needs to know only the highest. The gaps hold what no window claims, in
 * random shares: dropping them one by one is how a band fades.
 *
 * The cost of each function depends on the number of partitions and windows, and not on that of the
 * bins. All but the first need the buffer's lock. */
#ifndef TF_BUFFER_WINDOWS_H
#define TF_BUFFER_WINDOWS_H

#include "buffer/lots.h"

/* From now on, every record is written. The buffer has one row of calls. */
void tf_windows_start(unsigned count);

/* Gives up all windows for good. Their bins come free through tf_windows_drop. */
void tf_windows_stop(void);

/* tf_buffer_seal and tf_buffer_cut, with or without windows. The cut is wider by one step. */
void tf_windows_seal(uint32_t number);
void tf_windows_cut(const struct tf_cut *cut);

/* What the step under way has. */
uint64_t tf_held_from(void);
uint32_t tf_held_bins(void);
void tf_held_set_usual(uint64_t ticks);

/* The least priority that a new window may have. */
uint32_t tf_windows_floor(enum tf_window_reason reason);

/* Lists a window that ends with the step under way, in place of the least if need be. Null if it
 * would be that itself. The entry is another window's once its priority has changed. */
struct tf_window *tf_window_open(enum tf_window_reason reason, const struct tf_window *window);

/* Makes a window last up to the end of the step under way. */
void tf_window_extend(struct tf_window *window, uint64_t to);

/* Ends the step under way at `to`. `claims` are the priorities of the windows that it is in, and
 * `claim_on_previous` that of a slow one which the step before it is in. With `keeps`, the next
 * step can still claim this one. */
void tf_windows_end_step(uint64_t to, const uint16_t claims[TF_WINDOW_REASON_N],
                         uint16_t claim_on_previous, bool keeps);

/* In bins. Those that only reach into a window count in `detail`, and `all` is at least that. */
struct tf_windows_usage {
    uint32_t bins[TF_WINDOW_REASON_N], count[TF_WINDOW_REASON_N];
    uint32_t all;                       /* with the steps that are held */
    const struct tf_window *least_slow; /* or null */
    uint32_t detail; /* of closed partitions, and so the most that dropping can gain */
};
struct tf_windows_usage tf_windows_usage(void);

/* How many bins were ever sealed. */
uint64_t tf_sealed_ever(void);

/* Drops the window of this reason with the least priority. There is one. */
void tf_windows_drop(enum tf_window_reason reason);

/* Drops a share of the band that is fading. False if none is. */
bool tf_windows_fade(void);

#endif
