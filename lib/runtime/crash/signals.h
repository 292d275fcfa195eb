/* Handles the signals that end a process, in front of the program's own handlers.
 *
 * Unless such a signal is ignored, the kernel has our handler for it, and the program's action is
 * kept here. Ours calls the program's; where that is the default, it writes the crash dump and has
 * the signal delivered again. interpose/signal.c keeps this so, and hides it. */
#ifndef TF_RUNTIME_CRASH_SIGNALS_H
#define TF_RUNTIME_CRASH_SIGNALS_H

#include <signal.h>
#include <stdbool.h>
#include <stdint.h>

/* `interposed` says whether the program's calls of sigaction come to us. */
void tf_signals_start(bool interposed);

/* For the flush at exit. Without it the process would be gone, so the signals of its timers and
 * notifications must neither end it nor run its handlers. */
void tf_signals_ignore_timers(void);

/* For the interposer of abort. On a signal stack there may be no room for the frame of another
 * signal, so there this saves the image at once, and leaves the signal to the kernel. */
void tf_signals_expect_abort(void);

/* Whether the kernel has our handler for this signal. */
bool tf_signal_is_ours(int number);

/* These two bracket a call of libc that reads or sets an action. In between, all signals are
 * blocked and no other thread does the same. */
struct tf_signal_change {
    int number; /* 0 if the signal is none of ours */
    bool in_child;
    uint64_t mask;
    struct sigaction programs; /* the program's action before the call */
};

void tf_signal_change_begin(struct tf_signal_change *change, int number);
void tf_signal_change_end(const struct tf_signal_change *change);

/* Whether libc has given out our handler, which the program is not to see. */
bool tf_is_our_handler(sighandler_t handler);

#endif
