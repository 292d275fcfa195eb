/* Keeps the table of image/machine.h: says when to look at files, memory and CPUs. */
#include <string.h>
#include <sys/param.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/system.h"
#include "buffer/tables.h"
#include "hooks/metric/cgroup.h"
#include "hooks/metric/cpus.h"
#include "hooks/metric/files.h"
#include "hooks/metric/heap.h"
#include "hooks/metric/sites.h"
#include "hooks/metric/usage.h"
#include "hooks/subsystem.h"
#include "monitor/stacks/blocked.h"

/* As often as the time series at first, and more often again while a thread is in files. */
#define SHORTEST_PERIOD_NS (10 * TF_MILLISECOND)
#define LONGEST_PERIOD_NS (100 * TF_MILLISECOND)
#define PERIODS_SO_FAR 50U
#define PERIODS_SO_FAR_IN_FILES 500U
/* Of a CPU, one part in so many at most, however many threads there are. */
#define SHARE_OF_CPU 500U

/* A survey reads a line for each CPU of the host. */
#define SHORTEST_SURVEY_NS (200 * TF_MILLISECOND)
#define LONGEST_SURVEY_NS (10 * TF_SECOND)
#define SURVEYS_SO_FAR 4U

#define NOTABLE_BYTES (UINT64_C(16) << 20)

static struct tf_machine *machine;

static bool start(const struct tf_settings *settings)
{
    if (!settings->metric_period_ns || !(machine = tf_table_alloc(sizeof *machine, TF_NEED_HOOK)))
        return false;
    tf_usage_open();
    tf_blocked_init();
    tf_sites_start(machine);
    tf_cpus_start(machine);
    tf_heap_start();
    TF_RELEASE(tf_image()->sections[TF_SECTION_MACHINE], tf_ref_of(machine));
    return true;
}

static void look_at_memory(void)
{
    static uint64_t noted;
    struct tf_memory_usage usage = tf_memory_usage();
    tf_heap_look();
    tf_slots_note_least(machine->data_bytes, usage.data);
    noted = noted ?: usage.resident;
    if (usage.resident < noted + MAX(NOTABLE_BYTES, noted / 16))
        return;
    noted = usage.resident;
    struct tf_memory_left left = tf_memory_left();
    machine->limited_by_cgroup = left.by_cgroup;
    machine->bytes_left = left.bytes;
    machine->bytes_left_time = left.is_known ? tf_ticks() : 0;
}

/* What comes before the return of MPI_Init is unlike the rest. */
static bool begins_anew(void)
{
    static tf_ref baseline = UINT32_MAX;
    tf_ref before = baseline;
    baseline = TF_ACQUIRE(tf_image()->sections[TF_SECTION_BASELINE]);
    return baseline != before;
}

static void look_at_cpus(uint64_t elapsed)
{
    static uint64_t due;
    bool anew = begins_anew();
    if (!anew && elapsed < due)
        return;
    due = elapsed + MIN(MAX(elapsed / SURVEYS_SO_FAR, SHORTEST_SURVEY_NS), LONGEST_SURVEY_NS);
    tf_cpus_survey(machine, anew);
    if (anew) {
        memset(machine->seen_useful, 0, sizeof machine->seen_useful);
        memset(machine->seen_waiting, 0, sizeof machine->seen_waiting);
    }
}

static bool look(void)
{
    tf_sites_begin(tf_ticks());
    bool in_files = tf_files_look(machine);
    look_at_memory();
    tf_sites_end();
    return in_files;
}

/* The looks keep to no rhythm, which the program's might match. */
static uint64_t task(void)
{
    static uint64_t in_files_at, cost_ns;
    uint64_t elapsed = tf_monotonic_ns() - tf_image()->clock.start.monotonic_ns;
    uint64_t cpu_ns = tf_thread_cpu_ns();
    if (look())
        in_files_at = elapsed;
    cost_ns += (tf_thread_cpu_ns() - cpu_ns) / 16 - cost_ns / 16;
    look_at_cpus(elapsed);
    bool lately = in_files_at && elapsed - in_files_at < TF_SECOND;
    uint64_t period = elapsed / (lately ? PERIODS_SO_FAR_IN_FILES : PERIODS_SO_FAR);
    period = MIN(MAX(period, SHORTEST_PERIOD_NS), LONGEST_PERIOD_NS);
    period = MAX(period, MIN(cost_ns * SHARE_OF_CPU, elapsed / PERIODS_SO_FAR));
    return period + tf_scramble(elapsed) % (period / 2);
}

static void finish(void)
{
    tf_heap_stop();
    tf_files_stop();
    tf_cpus_survey(machine, begins_anew());
}

const struct tf_subsystem tf_machine_subsystem = {start, task, finish};
