#include "hooks/metric/files.h"

#include <string.h>
#include <sys/param.h>
#include <time.h>

#include "base/run_queue.h"
#include "base/strbuf.h"
#include "base/system.h"
#include "buffer/tables.h"
#include "hooks/metric/sites.h"
#include "hooks/metric/usage.h"
#include "monitor/series/current_path.h"
#include "monitor/stacks/blocked.h"
#include "monitor/stacks/ring.h"
#include "settings/text.h"

/* Threads with a higher index are not looked at. */
#define THREADS 1024U

/* What a hypervisor takes looks like blocked time, so no more is charged than this many times the
 * time between two looks. */
#define MOST_OWED 4

/* The most that the kernel takes for I/O that does not block, and so what makes it worth sampling.
 */
#define NS_PER_CALL 10000U
#define NS_PER_BYTE 10U
#define NOTABLE_SHARE 32U
#define RING_PERIOD_NS (7 * TF_MILLISECOND)
#define RING_LINGERS_NS TF_SECOND

static struct file_watch {
    uint32_t tid;
    uint64_t time_ns, cpu_ns, wait_ns;
    int64_t owed_ns; /* blocked, and not yet charged */
    bool is_idle;    /* it was blocked outside files at the last look */
} watches[THREADS];

/* One look at one thread. */
struct file_look {
    struct tf_machine *machine;
    const struct tf_thread_state *thread;
    struct tf_site_anchor anchor;
    uint64_t passed_ns, ran_ns;
    uint64_t in_files_ns;
    bool is_blocked;
};

static struct tf_ring ring;

static bool takes_descriptor(long system_call)
{
    switch (system_call) {
    case SYS_read:
    case SYS_write:
    case SYS_pread64:
    case SYS_pwrite64:
    case SYS_readv:
    case SYS_writev:
    case SYS_preadv:
    case SYS_pwritev:
    case SYS_close:
    case SYS_fstat:
    case SYS_lseek:
    case SYS_fsync:
    case SYS_fdatasync:
    case SYS_ftruncate:
    case SYS_fallocate:
    case SYS_getdents64:
        return true;
    default:
        return false;
    }
}

static bool takes_name(long system_call)
{
    switch (system_call) {
#ifdef SYS_open
    case SYS_open:
    case SYS_stat:
    case SYS_lstat:
    case SYS_rename:
    case SYS_unlink:
    case SYS_mkdir:
#endif
    case SYS_openat:
    case SYS_newfstatat:
    case SYS_unlinkat:
    case SYS_mkdirat:
    case SYS_msync:
    case SYS_sync:
        return true;
    default:
        return false;
    }
}

/* The name, or "" if that is not known; or null if it waits for no file, as in a socket's read. */
static const char *file_of(struct tf_system_call call)
{
    static char name[1024];
    char link[40];
    if (!takes_descriptor(call.number))
        return takes_name(call.number) ? "" : NULL;
    TF_PRINT_INTO(link, "/proc/self/fd/%u", (unsigned)call.arguments[0]);
    long length = TF_SYSCALL(SYS_readlinkat, AT_FDCWD, link, name, sizeof name - 1);
    name[MAX(length, 0)] = '\0';
    return tf_starts_with(name, "pipe:") ? "a pipe" : name[0] == '/' || !name[0] ? name : NULL;
}

static void look_for_block(struct file_look *look, struct file_watch *watch)
{
    watch->owed_ns += (int64_t)(look->passed_ns - look->ran_ns);
    if (watch->owed_ns < (int64_t)look->passed_ns / 64)
        return;
    uint64_t wait_ns = MAX(tf_run_queue_wait_ns(watch->tid), watch->wait_ns);
    int64_t passed = (int64_t)look->passed_ns;
    watch->owed_ns -= (int64_t)(wait_ns - watch->wait_ns);
    watch->owed_ns = MAX(MIN(watch->owed_ns, MOST_OWED * passed), -passed);
    watch->wait_ns = wait_ns;
    struct tf_system_call call;
    if (!(look->is_blocked = tf_blocked_call(watch->tid, &call)))
        return;
    uint64_t ns = (uint64_t)MAX(watch->owed_ns, 0);
    watch->owed_ns -= (int64_t)ns;
    look->anchor = tf_site_anchor_of(look->thread);
    const char *file = look->anchor.is_waiting ? NULL : file_of(call);
    if ((watch->is_idle = !file))
        return;
    struct tf_stack_copy stack = tf_stack_in_call(call);
    /* If it has woken meanwhile, the stack is torn. The next look gets the time. */
    if (tf_cpu_ns_of_thread((int)watch->tid) != watch->cpu_ns) {
        watch->owed_ns += (int64_t)ns;
        return;
    }
    struct tf_site_tally *site = tf_site_of(
        look->thread->stored.index ? TF_SITE_WORKERS_FILES : TF_SITE_FILES, look->anchor, &stack);
    if (site)
        tf_site_spend(site, ns, file);
    look->in_files_ns += ns;
}

static uint64_t clock_ns(uint32_t tid, enum tf_cpu_clock which)
{
    struct timespec time = {0, 0};
    TF_SYSCALL(SYS_clock_gettime, tf_clock_of_thread((int)tid, which), &time);
    return (uint64_t)time.tv_sec * TF_SECOND + (uint64_t)time.tv_nsec;
}

static uint64_t growth(uint64_t *before, uint64_t now)
{
    uint64_t grown = now - MIN(now, *before);
    *before += grown;
    return grown;
}

static uint64_t time_in_kernel(uint32_t tid)
{
    static uint64_t before;
    uint64_t user = clock_ns(tid, TF_USER_TIME), all = clock_ns(tid, TF_USER_AND_SYSTEM_TIME);
    return growth(&before, all - MIN(all, user));
}

/* Returns the latest site that a sample fell in, or null. */
static struct tf_site_tally *take_samples(struct file_look *look)
{
    struct tf_site_tally *latest = NULL;
    struct tf_stack_copy stack;
    while (tf_ring_take(&ring, &stack, &(uint64_t){0})) {
        struct tf_site_tally *site = tf_site_in_files(&stack);
        if (site) {
            tf_site_spend(latest = site, ring.period_ns, NULL);
            look->in_files_ns += ring.period_ns;
        }
    }
    return latest;
}

/* Whether the main thread has been on one path for nearly all the time since the last look. */
static bool stays_in_one_call(const struct file_look *look)
{
    static const struct tf_path *before;
    static uint64_t exclusive_before;
    uint64_t exclusive = 0;
    const struct tf_path *path =
        tf_current_path((struct tf_thread *)&look->thread->stored, tf_ticks(), &exclusive);
    bool stays = path && path == before &&
                 exclusive > exclusive_before + tf_ns_to_ticks(look->passed_ns / 8 * 7);
    before = path;
    exclusive_before = exclusive;
    return stays;
}

/* Most users get no samples from inside the kernel. Then that time goes to the `site` where others
 * fell, or else to the recorded call, once both that and the kernel have had most of a look. */
static void place_kernel_time(struct file_look *look, struct tf_site_tally *site, uint64_t ns,
                              bool has_stayed)
{
    static uint64_t owed_ns;
    owed_ns = MIN(owed_ns, look->passed_ns) + ns;
    if (!site && !look->anchor.is_waiting && has_stayed && ns > look->ran_ns / 2)
        site = tf_site_of(TF_SITE_FILES, look->anchor, NULL);
    if (!site)
        return;
    tf_site_spend(site, owed_ns, NULL);
    look->in_files_ns += owed_ns;
    owed_ns = 0;
}

static void look_at_running(struct file_look *look, const struct file_watch *watch)
{
    static struct tf_io_usage before;
    static uint64_t moved_at, tried_at;
    if (look->ran_ns < look->passed_ns / NOTABLE_SHARE && !look->in_files_ns && !ring.page)
        return;
    struct tf_io_usage now = tf_io_usage();
    uint64_t calls = growth(&before.calls, now.calls);
    uint64_t bytes = growth(&before.read, now.read) + growth(&before.written, now.written);
    uint64_t most_ns = MIN(calls * NS_PER_CALL + bytes * NS_PER_BYTE, look->ran_ns);
    uint64_t kernel_ns = time_in_kernel(watch->tid);
    bool has_stayed = stays_in_one_call(look);
    bool moves_much = most_ns > look->passed_ns / NOTABLE_SHARE;
    struct tf_site_tally *site = take_samples(look);
    if (moves_much && !(ring.page && ring.sees_kernel))
        place_kernel_time(look, site, MIN(kernel_ns, most_ns), has_stayed);
    if (look->in_files_ns) {
        look->machine->file_calls += calls;
        look->machine->file_bytes += bytes;
    }
    if (moves_much && !look->anchor.is_waiting)
        moved_at = watch->time_ns;
    if (watch->time_ns - moved_at > RING_LINGERS_NS)
        tf_ring_close(&ring);
    else if (!ring.page && watch->time_ns - tried_at > RING_LINGERS_NS &&
             !tf_ring_open(&ring, watch->tid, RING_PERIOD_NS))
        tried_at = watch->time_ns;
}

static bool look_at(struct tf_machine *machine, const struct tf_thread_state *thread)
{
    struct file_watch *watch = &watches[thread->stored.index];
    uint32_t tid = TF_LOAD(thread->stored.tid);
    uint64_t now = tf_monotonic_ns(), cpu_ns = tf_cpu_ns_of_thread((int)tid);
    if (watch->tid != tid || cpu_ns < watch->cpu_ns) {
        *watch = (struct file_watch){tid, now, cpu_ns, tf_run_queue_wait_ns(tid), 0, false};
        return false;
    }
    struct file_look look = {.machine = machine,
                             .thread = thread,
                             .anchor = tf_site_anchor_of(thread),
                             .passed_ns = growth(&watch->time_ns, now),
                             .ran_ns = growth(&watch->cpu_ns, cpu_ns)};
    bool is_main = thread->stored.index == 0;
    /* A worker that is still asleep is not worth asking about. */
    if (is_main || look.ran_ns || !watch->is_idle) {
        watch->is_idle = false;
        look_for_block(&look, watch);
    }
    if (is_main) {
        (look.anchor.is_waiting ? machine->seen_waiting : machine->seen_useful)[!look.is_blocked] +=
            look.passed_ns;
        look_at_running(&look, watch);
    }
    return look.in_files_ns;
}

bool tf_files_look(struct tf_machine *machine)
{
    bool in_files = false;
    TF_FOR_EACH (struct tf_thread, thread, tf_image()->threads)
        if (thread->kind == TF_THREAD_PROGRAM && thread->index < THREADS && TF_LOAD(thread->tid) &&
            !TF_LOAD(thread->ended_time) &&
            (thread->index == 0 || TF_LOAD(tf_state_of(thread)->is_worker)))
            in_files |= look_at(machine, tf_state_of(thread));
    return in_files;
}

void tf_files_stop(void)
{
    tf_ring_close(&ring);
}
