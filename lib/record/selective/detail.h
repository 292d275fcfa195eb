/* The detail level: how much a thread records.
 *
 * A thread's level is the highest of the process's base level, what its open calls have asked for,
 * and what it has adopted from the master of its OpenMP team. It takes effect through a few fields
 * of tf_thread_state that the hooks read anyway, so no event pays for levels:
 *
 *   off, forceoff   TF_OWN_OFF: calls get no frame
 *   below full      `thresholds` keeps nothing; a call that is to be shown has TF_EXIT_SHOWN
 *   selected        `floor` is TF_PINNED
 *
 * A hook's cap works on the paths of its classes instead: see tf_path_classify. */
#ifndef TF_RECORD_SELECTIVE_DETAIL_H
#define TF_RECORD_SELECTIVE_DETAIL_H

#include "image/detail.h"
#include "record/selective/request.h"

void tf_detail_init(enum tf_detail base);

/* These two are safe anywhere. Each thread follows at its next event. */
void tf_detail_set_base(enum tf_detail base);

/* Turns recording off for the whole process, or back to its level. */
TF_EXPORT void tf_detail_pause(bool paused);

/* How often those two have turned recording off or on. */
uint32_t tf_detail_off_switches(void);

/* Whether any thread may record a function that has no rule. */
bool tf_detail_needs_functions(void);

/* Whether nothing at all is recorded, and has not been for a while. */
bool tf_detail_is_idle(void);

/* The level that a thread has from its next event on. */
enum tf_detail tf_detail_of(const struct tf_thread_state *state);

/* tf_threads_hold, and then tf_detail_settle for each thread. tf_threads_release follows it. The
 * caller is in no hook, and has its signals blocked. */
void tf_detail_hold_and_settle(uint64_t timeout_ns);

/* A thread whose functions are unpatched has no next event: this tells it of the base level. */
void tf_detail_catch_up(void);

/* For the rest, `state` is claimed, or its thread is held. */

/* Brings the thread in line with tf_process. */
void tf_detail_refresh(struct tf_thread_state *state);

/* Raises the thread's level for a call that is about to begin. The result is for
 * tf_detail_restore, which follows the end of the call. */
uint8_t tf_detail_raise(struct tf_thread_state *state, enum tf_detail level);
void tf_detail_restore(struct tf_thread_state *state, uint8_t request);

/* A worker calls it with its master's tf_thread_request before it enters an implicit task, and with
 * 0 after it has left it. The time in between is no compute phase of `burst`. */
TF_EXPORT void tf_detail_adopt(struct tf_thread_state *state, uint8_t share);

/* Writes what the thread has put off, before its image is read. */
void tf_detail_settle(struct tf_thread_state *state);

/* The thread ends, with no call open. Its location may get another. */
void tf_detail_retire(struct tf_thread_state *state);

#endif
