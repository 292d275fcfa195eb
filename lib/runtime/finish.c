#include "runtime/finish.h"

#include <errno.h>
#include <string.h>

#include "flush/flush.h"
#include "record/call.h"
#include "record/detail.h"
#include "record/lifetime.h"
#include "record/module.h"
#include "record/notes.h"
#include "record/polls.h"
#include "record/region.h"
#include "record/threads.h"
#include "runtime/calibrate.h"
#include "runtime/output.h"
#include "runtime/parts.h"
#include "runtime/plugin.h"
#include "runtime/rescue.h"
#include "runtime/start.h"

#define PATIENCE_NS 5000000000U

/* Writes what threads have put off, and returns a time after all their events. */
static uint64_t settle_threads(const struct tf_header *header)
{
    uint64_t end = tf_ticks();
    TF_FOR_EACH (struct tf_thread, thread, header->threads) {
        struct tf_local *local = tf_local_of(thread);
        if (local->thresholds && !TF_ACQUIRE(local->busy)) {
            tf_polls_write(local);
            tf_unwind(local, 0);
            tf_detail_settle(local);
        }
        if (thread->now >= end)
            end = thread->now + 1;
    }
    return end;
}

static void stop_recording(struct tf_header *header)
{
    tf_keeper_stop(PATIENCE_NS);
    tf_parts_finish();
    tf_threads_stop(PATIENCE_NS);
    header->end_time = settle_threads(header);
    tf_calibrate(&header->clock);
    tf_modules_scan();
    tf_lifetime_read_names();
    header->state = TF_IMAGE_FINISHED;
}

static void explain_silence(void)
{
    const struct tf_settings *settings = tf_settings();
    bool instrumented = false;
    for (const struct tf_loaded *loaded = tf_modules_first(); loaded; loaded = loaded->next)
        instrumented |= loaded->module.hooks != 0;
    const char *why =
        settings->level == TF_DETAIL_OFF || settings->level == TF_DETAIL_FORCEOFF
            ? "TRACEFIT_LEVEL turns recording off"
        : instrumented && settings->filter[0] ? "TRACEFIT_FILTER excludes every function that ran"
        : instrumented
            ? "no instrumented function ran; compile, not only link, with 'tracefit cc'"
            : "the program has no instrumented functions and made no MPI, OpenMP or "
              "tracefit call; build it with 'tracefit cc', or set TRACEFIT_SAMPLE_PERIOD=1ms";
    tf_say("nothing was recorded, so no trace was written: %s", why);
}

static bool write_output(struct tf_header *header, struct tf_transport *transport)
{
    int error = tf_output_claim();
    if (error) {
        tf_say("cannot make %s: %s", tf_output_path(), strerror(error));
        return false;
    }
    __typeof__(tf_flush) *flush = TF_PLUGIN(tf_flush);
    struct tf_flush_request request = {header,    header->size,         tf_output_path(),
                                       transport, tf_settings()->quiet, true};
    return flush && flush(&request);
}

void tf_finish(struct tf_transport *transport)
{
    static bool finished;
    struct tf_header *header = tf_image();
    if (!header || __atomic_exchange_n(&finished, true, __ATOMIC_ACQ_REL))
        return;
    int saved = errno;
    stop_recording(header);
    if (!transport && !tf_recorded_anything())
        explain_silence();
    else
        tf_rescue_after_flush(write_output(header, transport));
    errno = saved;
}

void tf_finish_at_exit(int status, void *unused)
{
    (void)status, (void)unused;
    if (tf_image() && tf_image()->ranks)
        tf_rescue_die("ended without MPI_Finalize", 0);
    else
        tf_finish(NULL);
}
