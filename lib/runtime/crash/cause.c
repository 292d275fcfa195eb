#include "runtime/crash/cause.h"

#include <string.h>

#include "base/clock.h"
#include "base/proc_file.h"
#include "base/strbuf.h"
#include "base/system.h"
#include "monitor/stacks/capture.h"

/* How far from the stack pointer a frame may reach into what lies beyond the stack. */
#define NEAR_STACK_BYTES 65536U

/* The latest of each kind that a handler has taken. A fault's handler may abort, so it goes first.
 */
enum { HANDLED_FAULT, HANDLED_ABORT, HANDLED_REQUEST, HANDLED_N };
static struct handled_signal {
    struct tf_death death;
    int tid;
} handled[HANDLED_N];

static void name_sender(struct tf_signal *signal)
{
    char path[32];
    TF_PRINT_INTO(path, "/proc/%u/comm", signal->sender);
    tf_proc_read(path, signal->sender_name, sizeof signal->sender_name);
    signal->sender_name[strcspn(signal->sender_name, "\n")] = '\0';
}

static bool is_fault(int number, const siginfo_t *info)
{
    return info->si_code > 0 && (number == SIGSEGV || number == SIGBUS || number == SIGFPE ||
                                 number == SIGILL || number == SIGTRAP || number == SIGSYS);
}

struct tf_death tf_death_by_signal(int number, const siginfo_t *info, const ucontext_t *context)
{
    struct tf_death death = {TF_CAUSE_SIGNAL, TF_NO_STATUS, .time = tf_ticks()};
    struct tf_signal *signal = &death.signal;
    *signal = (struct tf_signal){
        .time = death.time, .number = (uint32_t)number, .code = info ? info->si_code : 0};
    if (context)
        death.place = tf_stack_top_of(context);
    if (!info)
        return death;
    bool was_sent = signal->code == SI_USER || signal->code == SI_TKILL || signal->code == SI_QUEUE;
    if (was_sent && info->si_pid == TF_SYSCALL(SYS_getpid)) {
        signal->flags = TF_SIGNAL_IS_OWN;
    } else if (was_sent) {
        signal->sender = (uint32_t)info->si_pid;
        name_sender(signal);
    } else if (is_fault(number, info)) {
        signal->flags = TF_SIGNAL_IS_FAULT;
        signal->address = (uintptr_t)info->si_addr;
    }
    return death;
}

__attribute__((no_sanitize("thread"))) void tf_cause_note_handler(const struct tf_death *death)
{
    unsigned kind = death->signal.flags & TF_SIGNAL_IS_FAULT ? HANDLED_FAULT
                    : death->signal.number == SIGABRT        ? HANDLED_ABORT
                                                             : HANDLED_REQUEST;
    handled[kind] = (struct handled_signal){*death, tf_tid()};
}

/* Whether the calling thread is still in that handler, or has just come back from it. */
static bool follows_from(const struct tf_death *death, const struct tf_ending_table *table,
                         const struct tf_death *earlier)
{
    const struct tf_stored_stack *own = (const struct tf_stored_stack *)table->stacks;
    for (unsigned i = 0; table->words && i < own->count; i++)
        if (own->frames[i] == (earlier->place.pc | TF_FRAME_INTERRUPTED))
            return true;
    return (death->signal.flags & TF_SIGNAL_IS_OWN) && death->place.pc == earlier->place.pc &&
           death->place.sp == earlier->place.sp;
}

/* The stack has overflowed if its pointer has left it, or is about to. */
static bool has_overflowed(const struct tf_death *death)
{
    uintptr_t sp = death->place.sp, address = death->signal.address;
    if (death->signal.number != SIGSEGV || !(death->signal.flags & TF_SIGNAL_IS_FAULT) || !sp)
        return false;
    return !tf_is_readable(sp) || (address < sp && sp - address < NEAR_STACK_BYTES);
}

void tf_cause_store(const struct tf_death *death, bool last)
{
    enum tf_occasion ending =
        death->cause == TF_CAUSE_SIGNAL ? TF_AT_FATAL_SIGNAL : TF_AT_FINAL_DUMP;
    struct tf_ending_table *table =
        tf_capture_stacks(death->place, last ? ending : TF_AT_PROVISIONAL_DUMP);
    if (!table)
        return;
    const struct tf_death *first = death;
    for (unsigned kind = 0; kind < HANDLED_N && first == death; kind++)
        if (handled[kind].tid == tf_tid() && follows_from(death, table, &handled[kind].death))
            first = &handled[kind].death;
    table->is_provisional = !last;
    table->status = first->status;
    table->tid = (uint32_t)tf_tid();
    table->time = first->time;
    table->signal =
        first->cause == TF_CAUSE_SIGNAL ? first->signal : handled[HANDLED_REQUEST].death.signal;
    table->signal.flags |= has_overflowed(first) ? TF_SIGNAL_OVERFLOWED : 0;
    table->pc = first->place.pc;
    table->cause = (uint16_t)first->cause;
}
