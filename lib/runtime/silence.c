#include "runtime/silence.h"

#include <errno.h>
#include <sys/resource.h>

#include "base/strbuf.h"
#include "output/directory.h"
#include "process/children.h"
#include "process/module.h"
#include "process/warnings.h"
#include "runtime/layer.h"
#include "runtime/start.h"

#define NOTHING "nothing was recorded, so no trace was written: "
#define ADVICE "put 'tracefit run' directly before the program that does the work"

static uint64_t cpu_time_us(int who)
{
    struct rusage usage = {0};
    TF_SYSCALL(SYS_getrusage, who, &usage);
    return (uint64_t)((usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000 +
                      usage.ru_utime.tv_usec + usage.ru_stime.tv_usec);
}

/* The count outlives exec, and `tracefit run` has had children of its own. */
static uint64_t children_at_start;
static bool speaks;

void tf_silence_init(void)
{
    children_at_start = cpu_time_us(RUSAGE_CHILDREN);
    speaks = tf_launcher_rank() == 0;
}

static uint64_t children_us(void)
{
    return cpu_time_us(RUSAGE_CHILDREN) - children_at_start;
}

static void explain_wrapper(void)
{
    if (!speaks || tf_output_is_taken())
        return;
    char line[512];
    struct tf_strbuf text = tf_strbuf_in(line, sizeof line);
    tf_strbuf_add(&text, "nothing was recorded in ");
    tf_strbuf_add(&text, program_invocation_short_name);
    tf_strbuf_add(&text,
                  " itself. Programs that it started have their own trace if they use MPI or "
                  "LLVM's OpenMP or were built with 'tracefit cc'; to sample another, " ADVICE);
    tf_say_text(line);
}

void tf_explain_silence(void)
{
    if (tf_layer_was_missed()) {
        if (speaks)
            tf_say_text("nothing else was recorded, so no trace was written");
        return;
    }
    const struct tf_settings *settings = tf_settings();
    bool instrumented = false, explained = false;
    for (const struct tf_loaded *loaded = tf_modules_first(); loaded; loaded = loaded->next) {
        instrumented |= loaded->module.hooks != 0;
        explained |= loaded->untraceable;
    }
    if (explained)
        return;
    if (tf_children_count()) {
        tf_say_text(NOTHING
                    "instrumented functions ran only in children of fork, which are not "
                    "traced; start workers with exec, as Python's start method 'spawn' does");
        return;
    }
    if (!instrumented && children_us()) {
        explain_wrapper();
        return;
    }
    tf_say_text(settings->level == TF_DETAIL_OFF || settings->level == TF_DETAIL_FORCEOFF ? NOTHING
                    "TRACEFIT_LEVEL turns recording off"
                : instrumented && settings->filter[0] ? NOTHING
                    "TRACEFIT_FILTER excludes every function that ran"
                : instrumented ? NOTHING
                    "no instrumented function ran; compile, not only link, with 'tracefit cc'"
                : settings->sample_period_ns ? NOTHING "the program ended before its first sample"
                                             : NOTHING
                    "the program has no instrumented functions and made no MPI, OpenMP or "
                    "tracefit call; build it with 'tracefit cc', or set "
                    "TRACEFIT_SAMPLE_PERIOD=1ms");
}

bool tf_only_briefly_sampled(void)
{
    const struct tf_header *header = tf_buffer.header;
    TF_FOR_EACH (struct tf_region, region, header->regions)
        if (region->class_ != TF_CLASS_SAMPLE)
            return false;
    return !header->ranks && cpu_time_us(RUSAGE_SELF) < 1000000;
}

const char *tf_unsampled_children(void)
{
    bool missed = tf_settings()->sample_period_ns && !tf_buffer.header->ranks &&
                  children_us() > cpu_time_us(RUSAGE_SELF);
    return missed ? "child processes did most of the work, and are not in this trace; " ADVICE
                  : NULL;
}
