#include "hooks/metric/cpus.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include "base/clock.h"
#include "base/proc_file.h"
#include "base/run_queue.h"
#include "base/strbuf.h"
#include "base/system.h"
#include "buffer/tables.h"
#include "hooks/metric/cgroup.h"

/* CPUs, threads and masks beyond these are left out. */
#define CPUS 4096U
#define THREADS 1024U
#define BINDINGS 256U
/* So many get room even where samples and threads have filled a small buffer. */
#define FEW 8U
/* A thread is busy if it wants a CPU for one part in so many. */
#define BUSY_SHARE 10U

struct cpu_mask {
    uint64_t words[CPUS / 64];
};

struct cpu_times {
    uint64_t busy, idle, stolen, ran;
};

struct surveyed_thread {
    uint32_t tid;
    uint64_t ran, waited;
};

/* Those of the last survey, and of the one that is under way. */
static struct surveyed_list {
    uint32_t count;
    struct surveyed_thread threads[THREADS];
} lists[2], *last = &lists[0], *next = &lists[1];

static struct binding_survey {
    struct tf_cpu_binding *stored;
    struct tf_cpu_binding now;
} bindings[BINDINGS];
static uint32_t binding_count;

static struct cpu_mask allowed;
static struct tf_descriptor host_times;
static struct cpu_times at_start;
static uint64_t ns_per_unit, surveyed_at;

static bool has(const struct cpu_mask *mask, uint64_t cpu)
{
    return cpu < CPUS && mask->words[cpu / 64] >> cpu % 64 & 1;
}

/* Returns how many it has. */
static uint32_t parse_list(char *list, struct cpu_mask *mask)
{
    uint32_t count = 0;
    while (*list >= '0' && *list <= '9') {
        uint64_t cpu = strtoull(list, &list, 10);
        for (uint64_t end = *list == '-' ? strtoull(list + 1, &list, 10) : cpu;
             cpu <= end && cpu < CPUS; cpu++, count++)
            mask->words[cpu / 64] |= UINT64_C(1) << cpu % 64;
        list += *list == ',';
    }
    return count;
}

static void print_list(const struct cpu_mask *mask, unsigned end, struct tf_strbuf *list)
{
    for (unsigned cpu = 0; cpu < end; cpu++) {
        if (has(mask, cpu) && !has(mask, (uint64_t)cpu - 1))
            tf_strbuf_printf(list, "%s%u", list->length ? "," : "", cpu);
        else if (has(mask, cpu) && !has(mask, cpu + 1))
            tf_strbuf_printf(list, "-%u", cpu);
    }
}

static struct cpu_times read_times(void)
{
    enum { USER, NICE, SYSTEM, IDLE, IOWAIT, IRQ, SOFTIRQ, STEAL, FIELDS };
    static char text[CPUS * 96];
    struct timespec own = {0, 0};
    TF_SYSCALL(SYS_clock_gettime, CLOCK_PROCESS_CPUTIME_ID, &own);
    struct cpu_times sum = {.ran = (uint64_t)own.tv_sec * TF_SECOND + (uint64_t)own.tv_nsec};
    if (!tf_proc_file_read(&host_times, text, sizeof text))
        return sum;
    for (char *rest = text; (rest = strstr(rest, "\ncpu"));) {
        uint64_t cpu = strtoull(rest + strlen("\ncpu"), &rest, 10);
        for (unsigned field = 0; field < FIELDS && has(&allowed, cpu); field++)
            *(field == STEAL                     ? &sum.stolen
              : field == IDLE || field == IOWAIT ? &sum.idle
                                                 : &sum.busy) +=
                strtoull(rest, &rest, 10) * ns_per_unit;
    }
    return sum;
}

void tf_cpus_start(struct tf_machine *machine)
{
    static char list[4096];
    if (tf_cgroup_cpus(list, sizeof list))
        machine->cpus = parse_list(list, &allowed);
    ns_per_unit = TF_SECOND / (uint64_t)MAX(sysconf(_SC_CLK_TCK), 1);
    tf_proc_file_open(&host_times, "/proc/stat");
}

static struct tf_cpu_binding *binding_of(struct tf_machine *machine, uint32_t tid)
{
    static char text[1024];
    struct cpu_mask mask = {{0}};
    long size = TF_SYSCALL(SYS_sched_getaffinity, tid, sizeof mask, &mask);
    struct tf_strbuf list = tf_strbuf_in(text, sizeof text);
    print_list(&mask, 8 * (unsigned)MAX(size, 0), &list);
    if (!list.length || list.cut_off)
        return NULL;
    for (struct binding_survey *known = bindings; known < bindings + binding_count; known++)
        if (strcmp(tf_at(known->stored->cpus), text) == 0)
            return &known->now;
    enum tf_need need = binding_count < FEW ? TF_NEED_REGION : TF_NEED_PATH;
    tf_ref cpus = binding_count < BINDINGS ? tf_table_text(text, need) : 0;
    struct tf_cpu_binding *stored = cpus ? tf_table_alloc(sizeof *stored, need) : NULL;
    if (!stored)
        return NULL;
    stored->cpus = cpus;
    tf_table_publish(&machine->bindings, stored, &stored->next);
    bindings[binding_count].stored = stored;
    return &bindings[binding_count++].now;
}

static void survey_thread(struct tf_machine *machine, uint32_t tid, uint64_t passed)
{
    if (next->count == THREADS)
        return;
    struct surveyed_thread before = {0}, *now = &next->threads[next->count++];
    for (uint32_t i = 0; i < last->count && !before.tid; i++)
        if (last->threads[(next->count - 1 + i) % last->count].tid == tid)
            before = last->threads[(next->count - 1 + i) % last->count];
    *now = (struct surveyed_thread){tid, tf_cpu_ns_of_thread((int)tid), before.waited};
    if (now->ran <= before.ran)
        return;
    now->waited = MAX(tf_run_queue_wait_ns(tid), before.waited);
    uint64_t ran = now->ran - before.ran, waited = now->waited - before.waited;
    struct tf_cpu_binding *sum =
        passed && ran + waited >= passed / BUSY_SHARE ? binding_of(machine, tid) : NULL;
    if (!sum)
        return;
    sum->threads++;
    sum->ran += ran;
    sum->waited += waited;
    sum->most_ran = MAX(sum->most_ran, ran);
    sum->most_waited = MAX(sum->most_waited, tid == tf_image()->pid ? 0 : waited);
}

/* A program with no threads of its own may count on the number that its next open gets. */
static bool has_threads(void)
{
    enum { DOTS = 2, MAIN_AND_MONITOR = 2 };
    struct stat tasks = {0};
    TF_SYSCALL(SYS_newfstatat, AT_FDCWD, "/proc/self/task", &tasks, 0);
    return tasks.st_nlink > DOTS + MAIN_AND_MONITOR;
}

static void survey_threads(struct tf_machine *machine, uint64_t passed)
{
    _Alignas(struct dirent64) char entries[2048];
    uint32_t main_tid = tf_image()->pid, own_tid = (uint32_t)tf_tid();
    survey_thread(machine, main_tid, passed);
    long directory = has_threads() ? tf_open_file("/proc/self/task", O_RDONLY) : -1;
    if (directory < 0)
        return;
    for (long size; (size = TF_SYSCALL(SYS_getdents64, directory, entries, sizeof entries)) > 0;) {
        const struct dirent64 *entry;
        for (long at = 0; at < size; at += entry->d_reclen) {
            entry = (const struct dirent64 *)(entries + at);
            uint32_t tid = (uint32_t)strtoul(entry->d_name, NULL, 10);
            if (tid && tid != main_tid && tid != own_tid)
                survey_thread(machine, tid, passed);
        }
    }
    TF_SYSCALL(SYS_close, directory);
}

static void add_up(struct tf_cpu_binding *sum, const struct tf_cpu_binding *now)
{
    sum->threads = MAX(sum->threads, now->threads);
    sum->ran += now->ran;
    sum->waited += now->waited;
    sum->most_ran += now->most_ran;
    sum->most_waited += now->most_waited;
}

void tf_cpus_survey(struct tf_machine *machine, bool anew)
{
    uint64_t now = tf_monotonic_ns();
    survey_threads(machine, anew ? 0 : now - surveyed_at);
    surveyed_at = now;
    struct surveyed_list *done = next;
    next = last;
    last = done;
    next->count = 0;
    for (struct binding_survey *known = bindings; known < bindings + binding_count; known++) {
        if (anew)
            *known->stored =
                (struct tf_cpu_binding){.next = known->stored->next, .cpus = known->stored->cpus};
        add_up(known->stored, &known->now);
        known->now = (struct tf_cpu_binding){0};
    }
    struct cpu_times times = read_times();
    if (anew)
        at_start = times;
    machine->busy = times.busy - MIN(times.busy, at_start.busy);
    machine->idle = times.idle - MIN(times.idle, at_start.idle);
    machine->stolen = times.stolen - MIN(times.stolen, at_start.stolen);
    machine->ran = times.ran - at_start.ran;
}
