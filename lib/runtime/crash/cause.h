/* Why the process ends, for its image: see image/ending.h. All of it is async-signal-safe.
 *
 * The handlers of MPI libraries and Fortran runtimes print a message and then raise the signal
 * again, or abort. What ended the process then is the signal that they were called for. */
#ifndef TF_RUNTIME_CRASH_CAUSE_H
#define TF_RUNTIME_CRASH_CAUSE_H

#include <signal.h>

#include "image/ending.h"
#include "monitor/stacks/machine.h"

struct tf_death {
    enum tf_cause cause;
    int status;
    uint64_t time;
    struct tf_stack_top place;
    struct tf_signal signal;
};

/* `info` may be null. So may `context`, and there is no place then. */
struct tf_death tf_death_by_signal(int number, const siginfo_t *info, const ucontext_t *context);

/* A handler of the program's is about to run for this signal, a crash or a request to end. */
void tf_cause_note_handler(const struct tf_death *death);

/* Puts it into the image, with the stacks of all threads. For one thread at a time. */
void tf_cause_store(const struct tf_death *death, bool last);

#endif
