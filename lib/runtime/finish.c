#include "runtime/finish.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/assert.h"
#include "base/binomial.h"
#include "base/descriptors.h"
#include "flush/flush.h"
#include "loader/flush_library.h"
#include "loader/scan.h"
#include "output/directory.h"
#include "output/save.h"
#include "process/calibrate.h"
#include "process/children.h"
#include "process/self.h"
#include "process/warnings.h"
#include "record/call.h"
#include "record/claim.h"
#include "record/core/location.h"
#include "record/core/threads.h"
#include "record/selective/detail.h"
#include "record/selective/polls.h"
#include "runtime/coverage.h"
#include "runtime/crash/dump.h"
#include "runtime/crash/flush_guard.h"
#include "runtime/crash/signals.h"
#include "runtime/subsystems.h"

#define TIMEOUT_NS (5 * TF_SECOND)

/* Writes the records that threads have deferred. */
static void settle_threads(const struct tf_header *header, bool all_stopped)
{
    TF_FOR_EACH (struct tf_thread, thread, header->threads) {
        struct tf_thread_state *state = tf_state_of(thread);
        if (state->thresholds && tf_thread_is_still(state, all_stopped)) {
            tf_polls_write(state);
            tf_unwind(state, 0);
            tf_detail_settle(state);
        }
    }
}

static void stop_recording(struct tf_header *header)
{
    tf_thread_abandon_hook();
    tf_monitor_stop(TIMEOUT_NS);
    tf_subsystems_finish();
    tf_descriptors_close_ours();
    settle_threads(header, tf_threads_stop(TIMEOUT_NS));
    header->end_time = tf_time_after_events();
    tf_calibrate(&header->clock);
    tf_modules_scan();
    tf_locations_read_names();
    tf_children_count();
    if (tf_unsampled_children())
        tf_warn("%s", tf_unsampled_children());
    TF_RELEASE(header->state, TF_IMAGE_FINISHED);
}

/* Whether all ranks are `ready`, along a binomial tree. One that cannot take part in the flush
 * would leave the others waiting. */
static bool all_ready(struct tf_transport *transport, bool ready)
{
    uint32_t rank = transport->rank;
    unsigned children = tf_binomial_children(rank, transport->ranks);
    for (unsigned child = 0; child < children; child++) {
        bool theirs = true;
        transport->receive(transport, tf_binomial_child(rank, child), &theirs, sizeof theirs);
        ready &= theirs;
    }
    if (rank) {
        transport->send(transport, tf_binomial_parent(rank), &ready, sizeof ready);
        transport->receive(transport, tf_binomial_parent(rank), &ready, sizeof ready);
    }
    while (children--)
        transport->send(transport, tf_binomial_child(rank, children), &ready, sizeof ready);
    return ready;
}

/* False if the image is still needed. */
static bool stop_and_flush(void *context)
{
    struct tf_transport *transport = context;
    struct tf_header *header = tf_buffer.header;
    TF_ASSERT(tf_flush_is_claimed());
    stop_recording(header);
    if (!transport && !tf_recorded_anything()) {
        tf_coverage_explain_empty();
        return true;
    }
    int error = !transport || transport->rank == 0 ? tf_output_claim() : 0;
    if (error)
        tf_say("cannot make %s: %s", tf_output_path(), strerror(error));
    __typeof__(tf_flush) *flush = error ? NULL : TF_FLUSH_FUNCTION(tf_flush);
    if ((transport && !all_ready(transport, flush)) || !flush)
        return false;
    struct tf_flush_request request = {.image = header,
                                       .size = header->size,
                                       .directory = tf_output_path(),
                                       .transport = transport,
                                       .quiet = tf_settings()->quiet,
                                       .live = true,
                                       .mute = !tf_stderr_is_for_messages()};
    return flush(&request);
}

void tf_finish(struct tf_transport *transport)
{
    if (!tf_is_traced_process() || !tf_claim_flush())
        return;
    int saved = errno;
    tf_wait_for_dumping_thread();
    tf_dump_after_flush(tf_flush_guard_call(stop_and_flush, transport));
    errno = saved;
}

void tf_finish_at_exit(int status, void *unused)
{
    (void)unused;
    if (!tf_is_traced_process())
        return;
    tf_wait_for_exiting_thread();
    tf_wait_for_dumping_thread();
    if (tf_claim_exit()) {
        /* A second exit, by another thread or a signal handler, must come here too. */
        on_exit(tf_finish_at_exit, NULL);
        /* exit would flush stdio only after us, and the program's output must not wait. */
        fcloseall();
        tf_signals_ignore_timers();
    }
    if (tf_buffer.header->ranks || !tf_claim_flush())
        tf_dump_final(tf_flush_is_claimed() ? "called exit before the trace was written"
                                            : "ended without MPI_Finalize",
                      TF_CAUSE_EXIT, status);
    else
        tf_dump_after_flush(
            tf_flush_guard_call_at_exit(stop_and_flush, NULL, tf_signal_is_ours(SIGBUS)));
}
