#include "process/self.h"

#include <sys/resource.h>

#include "buffer/tables.h"
#include "process/children.h"
#include "process/timed.h"

struct tf_settings tf_loaded_settings;

const struct tf_settings *tf_settings(void)
{
    return &tf_loaded_settings;
}

bool tf_is_traced_process(void)
{
    const struct tf_header *header = tf_image();
    return header && header->pid == (uint32_t)TF_SYSCALL(SYS_getpid);
}

/* A shell that starts small programs may well take longer than they do, with tracefit's start. */
static bool is_wrapper(void)
{
    enum { LITTLE_US = 50000 };
    const struct tf_cost_table *cost = tf_cost_table();
    uint64_t ours_us = cost ? TF_LOAD(cost->set_up_ns) / 1000 : 0;
    return tf_unsampled_children() ||
           (tf_children_cpu_us() && tf_cpu_time_us(RUSAGE_SELF) < ours_us + LITTLE_US);
}

bool tf_recorded_anything(void)
{
    const struct tf_header *header = tf_buffer.header;
    if (is_wrapper() && tf_only_briefly_sampled())
        return false;
    TF_FOR_EACH (struct tf_region, region, header->regions)
        if (region->class_ != TF_CLASS_METRIC || (header->hooks >> TF_HOOK_USER & 1))
            return true;
    return header->ranks;
}

bool tf_only_briefly_sampled(void)
{
    const struct tf_header *header = tf_buffer.header;
    TF_FOR_EACH (struct tf_region, region, header->regions)
        if (region->class_ != TF_CLASS_SAMPLE)
            return false;
    return !header->ranks && tf_cpu_time_us(RUSAGE_SELF) < 1000000;
}

const char *tf_unsampled_children(void)
{
    bool missed = tf_settings()->sample_period_ns && !tf_buffer.header->ranks &&
                  tf_children_cpu_us() > tf_cpu_time_us(RUSAGE_SELF);
    return missed
               ? "child processes did most of the work, and are not in this trace; " TF_RUN_ADVICE
               : NULL;
}
