#include "hooks/sample/off_cpu.h"

#include <sys/param.h>

#include "base/run_queue.h"
#include "loader/code.h"
#include "monitor/stacks/blocked.h"

/* What a hypervisor takes looks like blocked time. So no more is charged than this many times the
 * time between two looks. */
#define MOST_OWED 4

#define MOST_CORRECTIONS 8U

/* A thread does work of its own once it has run for this long, and for a tenth of its life. */
#define WORKING_CPU_NS 100000000U

static const char *name_of_wait(long system_call)
{
    switch (system_call) {
    case SYS_nanosleep:
    case SYS_clock_nanosleep:
    case SYS_pause:
    case SYS_rt_sigsuspend:
    case SYS_rt_sigtimedwait:
        return "(blocked: sleep)";
    case SYS_futex:
    case SYS_flock:
    case SYS_fcntl:
    case SYS_semop:
    case SYS_semtimedop:
        return "(blocked: lock)";
    case SYS_read:
    case SYS_write:
    case SYS_pread64:
    case SYS_pwrite64:
    case SYS_readv:
    case SYS_writev:
    case SYS_preadv:
    case SYS_pwritev:
    case SYS_openat:
    case SYS_close:
    case SYS_newfstatat:
    case SYS_fsync:
    case SYS_fdatasync:
    case SYS_msync:
        return "(blocked: file)";
    case SYS_poll:
    case SYS_ppoll:
    case SYS_select:
    case SYS_pselect6:
    case SYS_epoll_wait:
    case SYS_epoll_pwait:
        return "(blocked: poll)";
    case SYS_wait4:
    case SYS_waitid:
        return "(blocked: child)";
    case TF_NO_SYSTEM_CALL:
        return "(blocked: page fault)";
    default:
        return "(blocked)";
    }
}

static bool belongs_to(const struct tf_thread *thread, int tid)
{
    return thread->kind == TF_THREAD_PROGRAM && TF_LOAD(thread->tid) == (uint32_t)tid &&
           !TF_LOAD(thread->ended_time);
}

static const struct tf_thread_state *state_of(struct tf_off_cpu *watch)
{
    if (watch->thread && belongs_to(&watch->thread->stored, watch->tid))
        return watch->thread;
    TF_FOR_EACH (struct tf_thread, thread, tf_buffer.header->threads)
        if (belongs_to(thread, watch->tid))
            return watch->thread = tf_state_of(thread);
    return watch->thread = NULL;
}

/* A library's thread that waits for work, as those of MPI and BLAS do, loses no time. */
static bool is_idle(const struct tf_off_cpu *watch, const struct tf_stack_frame *frames,
                    unsigned count)
{
    if (watch->tid == (int)tf_buffer.header->pid || watch->thread ||
        watch->cpu_ns > MAX(WORKING_CPU_NS, (watch->time_ns - watch->start_ns) / 10))
        return false;
    for (unsigned i = 0; i < count; i++) {
        const struct tf_loaded *loaded = tf_loaded_at(frames[i].pc);
        if (loaded && loaded->module.is_program)
            return false;
    }
    return true;
}

/* Whether the table of modules had it wrong: dlopen tells nobody. */
static bool corrects_module_at(uintptr_t address)
{
    const struct tf_loaded *before = tf_loaded_at(address), *now = tf_code_at(address).loaded;
    return now && now != before;
}

static bool corrects_modules(const struct tf_stack_frame *frames, unsigned count)
{
    __atomic_store_n(&tf_unloads_are_held, true, __ATOMIC_SEQ_CST);
    bool may_read = !__atomic_load_n(&tf_unloads_under_way, __ATOMIC_SEQ_CST);
    bool corrected = may_read && corrects_module_at(frames->pc);
    for (unsigned i = 0; may_read && !corrected && i < count; i++)
        corrected = frames[i].return_address && !frames[i].is_outermost &&
                    corrects_module_at(frames[i].return_address - 1);
    TF_RELEASE(tf_unloads_are_held, false);
    return corrected;
}

static unsigned unwind(const struct tf_stack_copy *copy, struct tf_stack_frame *frames)
{
    for (unsigned corrections = 0;; corrections++) {
        unsigned count = tf_frames_of(copy, frames, TF_MAX_SAMPLED_DEPTH);
        if (corrections == MOST_CORRECTIONS || !corrects_modules(frames, count))
            return count;
        tf_frames_forget();
    }
}

static void fill_stack(struct tf_thread_state *state, struct tf_stack *stack,
                       const struct tf_stack_frame *frames, unsigned count)
{
    for (const struct tf_stack_frame *frame = frames; frame < frames + count; frame++) {
        const struct tf_loaded *loaded =
            tf_loaded_at(frame->function ? frame->function : frame->pc);
        struct tf_sampled_function function =
            tf_sampled_function(state, loaded, frame->function ? frame->function : frame->pc);
        if (!tf_stack_add(state, stack, function, frame->cfa - sizeof frame->cfa))
            return;
    }
    tf_stack_end(state, stack, count && frames[count - 1].is_outermost);
}

static void charge(struct tf_off_cpu *watch, struct tf_samples *samples, bool still_is)
{
    if (watch->owed_ns > 0)
        tf_sample_blocked(samples, &watch->stack, watch->how, (uint64_t)watch->owed_ns, still_is);
    watch->owed_ns = MIN(watch->owed_ns, 0);
    tf_samples_release(samples);
}

/* Charges the place where it was found last. */
static void charge_again(struct tf_off_cpu *watch, struct tf_samples *samples, bool still_is)
{
    if (watch->state == TF_BLOCKED && tf_samples_claim(samples, watch->tid, watch->thread))
        charge(watch, samples, still_is);
    else
        watch->owed_ns = MIN(watch->owed_ns, 0);
}

/* False if it is not blocked now. */
static bool find_place(struct tf_off_cpu *watch, struct tf_samples *samples)
{
    static struct tf_stack_frame frames[TF_MAX_SAMPLED_DEPTH];
    static struct tf_stack stack;
    struct tf_stack_copy copy;
    long system_call;
    if (!tf_blocked_stack((uint32_t)watch->tid, &copy, &system_call))
        return false;
    tf_stack_begin(&stack, state_of(watch), false);
    unsigned count = stack.is_covered ? 0 : unwind(&copy, frames);
    /* If it has woken meanwhile, the stack is torn. */
    if (tf_cpu_ns_of_thread(watch->tid) != watch->cpu_ns)
        return false;
    if (stack.is_covered || is_idle(watch, frames, count)) {
        watch->state = TF_BLOCKED_IDLE;
        watch->owed_ns = MIN(watch->owed_ns, 0);
        return true;
    }
    if (!tf_samples_claim(samples, watch->tid, watch->thread))
        return false;
    fill_stack(samples->location, &stack, frames, count);
    watch->state = TF_BLOCKED;
    watch->stack = stack;
    watch->how = tf_sampled_name(samples->location, name_of_wait(system_call), TF_REGION_BLOCKED);
    charge(watch, samples, true);
    return true;
}

static void take_off_run_queue_wait(struct tf_off_cpu *watch, struct tf_samples *samples)
{
    uint64_t wait_ns = MAX(tf_run_queue_wait_ns((uint32_t)watch->tid), watch->wait_ns);
    watch->owed_ns -= (int64_t)(wait_ns - watch->wait_ns);
    watch->unreported_ns += wait_ns - watch->wait_ns;
    watch->wait_ns = wait_ns;
    if (tf_samples_add_waiting(samples, watch->unreported_ns))
        watch->unreported_ns = 0;
}

bool tf_off_cpu_look(struct tf_off_cpu *watch, struct tf_samples *samples, int tid)
{
    uint64_t now = tf_monotonic_ns(), cpu_ns = tf_cpu_ns_of_thread(tid);
    if (watch->tid != tid || cpu_ns < watch->cpu_ns) {
        watch->tid = tid;
        watch->start_ns = watch->time_ns = now;
        watch->cpu_ns = cpu_ns;
        watch->wait_ns = tf_run_queue_wait_ns((uint32_t)tid);
        watch->unreported_ns = 0;
        watch->owed_ns = 0;
        watch->state = TF_NOT_BLOCKED;
        return false;
    }
    int64_t passed = (int64_t)(now - watch->time_ns), ran = (int64_t)(cpu_ns - watch->cpu_ns);
    watch->time_ns = now;
    watch->cpu_ns = cpu_ns;
    watch->owed_ns += passed - ran;
    if (!ran && watch->state != TF_NOT_BLOCKED) {
        charge_again(watch, samples, true);
        return false;
    }
    if (watch->owed_ns < passed / 64) {
        watch->state = TF_NOT_BLOCKED;
        return false;
    }
    take_off_run_queue_wait(watch, samples);
    watch->owed_ns = MAX(MIN(watch->owed_ns, MOST_OWED * passed), -passed);
    bool matters = watch->owed_ns > passed / 16;
    if (find_place(watch, samples))
        return matters && watch->state == TF_BLOCKED;
    if (watch->state != TF_NOT_BLOCKED)
        charge_again(watch, samples, false);
    watch->state = TF_NOT_BLOCKED;
    return false;
}
