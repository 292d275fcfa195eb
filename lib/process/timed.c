#include "process/timed.h"

#include "base/system.h"
#include "buffer/tables.h"

/* A block that took longer was most likely preempted. */
#define LONGEST_NS 200000U

static _Thread_local unsigned set_up_depth __attribute__((tls_model("initial-exec")));

struct tf_cost_table *tf_cost_table(void)
{
    struct tf_header *header = tf_image();
    return header ? tf_at(TF_ACQUIRE(header->sections[TF_SECTION_COST])) : NULL;
}

void tf_timed_end(const struct tf_timing *timing)
{
    struct tf_cost_table *table = tf_cost_table();
    uint64_t ns = tf_ticks_to_ns(tf_ticks() - timing->start);
    /* The flush may be reading the table, and a set-up counts all that it does already. */
    if (table && !TF_LOAD(table->stop_cpu_ns) && !set_up_depth)
        TF_FETCH_ADD(table->timed_ns, (ns < LONGEST_NS ? ns : LONGEST_NS) + timing->more_ns);
}

uint64_t tf_set_up_begin(void)
{
    return set_up_depth++ ? 0 : tf_thread_cpu_ns();
}

bool tf_is_setting_up(void)
{
    return set_up_depth;
}

void tf_set_up_end(const uint64_t *start)
{
    struct tf_cost_table *table = --set_up_depth ? NULL : tf_cost_table();
    if (table && !TF_LOAD(table->stop_cpu_ns))
        TF_FETCH_ADD(table->set_up_ns, tf_thread_cpu_ns() - *start);
}
