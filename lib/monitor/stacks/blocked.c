#include "monitor/stacks/blocked.h"

#include <stdlib.h>
#include <string.h>

#include "base/proc_file.h"
#include "base/system.h"
#include "monitor/stacks/machine.h"
#include "monitor/stacks/peek.h"
#include "process/warnings.h"

static uint32_t first_tid;
static struct tf_descriptor first;

void tf_blocked_init(void)
{
    if (!first_tid)
        tf_proc_file_open(&first, "/proc/thread-self/syscall");
    first_tid = (uint32_t)tf_tid();
}

static uintptr_t take_last_number(char *text)
{
    char *space = strrchr(text, ' ');
    if (!space)
        return 0;
    uintptr_t number = tf_number_after(space, " ", 16);
    *space = '\0';
    return number;
}

/* The file says "running", or ends in the stack pointer and the program counter: see proc(5). */
static bool read_state(uint32_t tid, char *text, size_t size)
{
    return (tid == first_tid && tf_proc_file_read(&first, text, size)) ||
           tf_proc_read_thread(tid, "syscall", text, size);
}

enum tf_thread_activity tf_blocked_top(uint32_t tid, struct tf_stack_top *top)
{
    char text[256];
    if (!read_state(tid, text, sizeof text))
        return tf_cpu_ns_of_thread((int)tid) ? TF_THREAD_MAY_RUN : TF_THREAD_IS_GONE;
    *top = (struct tf_stack_top){.pc = take_last_number(text)};
    top->sp = take_last_number(text);
    return top->sp ? TF_THREAD_IS_BLOCKED : text[0] == 'r' ? TF_THREAD_MAY_RUN : TF_THREAD_IS_GONE;
}

/* False if the file cannot be read. `call->sp` is 0 unless the thread is blocked. */
static bool read_call(uint32_t tid, struct tf_system_call *call)
{
    char text[256], *rest = text;
    if (!read_state(tid, text, sizeof text))
        return false;
    call->pc = take_last_number(text);
    call->sp = take_last_number(text);
    call->number = strtol(rest, &rest, 10);
    for (size_t i = 0; i < sizeof call->arguments / sizeof *call->arguments; i++)
        call->arguments[i] = strtoull(rest, &rest, 16);
    return true;
}

bool tf_blocked_call(uint32_t tid, struct tf_system_call *call)
{
    return read_call(tid, call) && call->sp;
}

struct tf_stack_copy tf_stack_in_call(struct tf_system_call call)
{
    static uintptr_t words[1024];
    size_t size = TF_CAN_UNWIND ? tf_peek(words, call.sp, sizeof words) : 0;
    return (struct tf_stack_copy){call.pc, call.sp, 0, words, size / sizeof *words, true};
}

bool tf_blocked_stack(uint32_t tid, struct tf_stack_copy *stack, long *system_call)
{
    struct tf_system_call call = {0};
    if (TF_CAN_UNWIND && !read_call(tid, &call) && tf_cpu_ns_of_thread((int)tid))
        tf_warn_in_summary(
            "the time in which throttled or sampled functions were blocked counts as their "
            "callers': /proc/self/task/TID/syscall cannot be read");
    if (!call.sp)
        return false;
    *stack = tf_stack_in_call(call);
    *system_call = call.number;
    return true;
}
