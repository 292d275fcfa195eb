#include "process/calibrate.h"

#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/hash.h"
#include "base/proc_file.h"

#define TRIES 8
#define SHORTEST_NS 200000U /* between the two points, for a rate good to 0.1 % */

/* Reads both clocks at one instant. Of several tries, the quickest was the least disturbed. */
static struct tf_clock_point take_point(void)
{
    if (!tf_clock.tsc) {
        uint64_t ticks = tf_ticks();
        return (struct tf_clock_point){ticks, ticks * 4};
    }
    struct tf_clock_point best = {0, 0};
    uint64_t best_gap = UINT64_MAX;
    for (int i = 0; i < TRIES; i++) {
        uint64_t before = tf_monotonic_ns(), ticks = tf_ticks(), gap = tf_monotonic_ns() - before;
        if (gap < best_gap) {
            best_gap = gap;
            best = (struct tf_clock_point){ticks, before + gap / 2};
        }
    }
    return best;
}

/* Processes with one domain read one clock. Two hosts may share a name, but not a boot id. On one
 * host, a container's time namespace may shift CLOCK_MONOTONIC: the first line of its offsets. */
static void name_domain(char *domain, size_t size)
{
    char host[38] = "", offset[64] = "";
    if (!tf_proc_read("/proc/sys/kernel/random/boot_id", host, sizeof host))
        gethostname(host, sizeof host - 1);
    /* Through libc, where a test can stand in for a namespace, which takes privileges to make. */
    int file = open("/proc/self/timens_offsets", O_RDONLY | O_CLOEXEC);
    if (file >= 0) {
        if (read(file, offset, sizeof offset - 1) < 0)
            offset[0] = '\0';
        close(file);
    }
    host[strcspn(host, "\n")] = '\0';
    offset[strcspn(offset, "\n")] = '\0';
    snprintf(domain, size, "%s/%08x", host, tf_hash_text32(offset));
}

void tf_calibrate_begin(struct tf_clock *clock, bool allow_tsc)
{
    tf_clock.tsc = allow_tsc && tf_tsc_is_invariant();
    clock->source = tf_clock.tsc ? TF_CLOCK_TSC : TF_CLOCK_MONOTONIC;
    name_domain(clock->domain, sizeof clock->domain);
    clock->start = take_point();
    struct timespec time;
    clock_gettime(CLOCK_REALTIME, &time);
    clock->start_realtime_ns = (uint64_t)time.tv_sec * 1000000000 + (uint64_t)time.tv_nsec;
}

void tf_calibrate(struct tf_clock *clock)
{
    struct tf_clock_point point;
    do
        point = take_point();
    while (point.monotonic_ns - clock->start.monotonic_ns < SHORTEST_NS);
    if (point.ticks <= clock->start.ticks)
        return;
    clock->later[!clock->latest] = point;
    TF_RELEASE(clock->latest, (uint32_t)!clock->latest);
    TF_STORE(tf_clock.tick_ps, (point.monotonic_ns - clock->start.monotonic_ns) * 1000 /
                                   (point.ticks - clock->start.ticks));
}
