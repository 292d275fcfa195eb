#include "runtime/crash/saver.h"

#include <sched.h>
#include <sys/wait.h>

#include "arch/stack.h"
#include "base/system.h"
#include "buffer/tables.h"

#define STACK_SIZE 65536U

static _Alignas(64) char stacks[2][STACK_SIZE];

struct task {
    void (*work)(void *);
    void *argument;
    bool done;
};

void tf_saver_call(void (*work)(void *), void *argument)
{
    tf_call_on_stack(argument, work, stacks[0] + STACK_SIZE);
}

static int work_alone(void *context)
{
    struct task *task = context;
    /* Valgrind makes it a child of fork, which has no buffer. */
    if (!tf_image())
        return 0;
    TF_SYSCALL(SYS_setpgid, 0, 0);
    task->work(task->argument);
    task->done = true;
    return 0;
}

void tf_saver_call_detached(void (*work)(void *), void *argument)
{
    struct task task = {work, argument, false};
    /* As posix_spawn starts its child, but with no signal at its end. */
    int child = tf_buffer.header->ranks > 1
                    ? clone(work_alone, stacks[1] + STACK_SIZE, CLONE_VM | CLONE_VFORK, &task)
                    : -1;
    if (child > 0)
        TF_SYSCALL(SYS_wait4, child, 0, __WCLONE, 0);
    if (!task.done)
        work(argument);
}
