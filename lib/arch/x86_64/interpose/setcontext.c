/* Interposes setcontext, which starts a new fiber, resumes a suspended one or acts as longjmp. */
#include "base/next.h"
#include "interpose/fiber.h"
#include "interpose/unwind_to.h"
#include "record/core/thread.h"

/* Where each context that our swapcontext has saved goes on. That code sees to the open calls. */
extern TF_HIDDEN const char tf_fiber_resumed[];

TF_NEXT(setcontext);

/* Then fibers are not followed: see returns_twice.S. Without one, rdssp does nothing. */
static bool has_cpu_shadow_stack(void)
{
    uint64_t pointer = 0;
    __asm__ volatile("rdsspq %0" : "+r"(pointer));
    return pointer;
}

static void nothing(void)
{
}

static uintptr_t top_of_stack(const ucontext_t *context)
{
    return *(const uintptr_t *)context->uc_mcontext.gregs[REG_RSP];
}

/* Whether makecontext has made it. Then its stack holds the return address that a sample's does. */
static bool is_new(const ucontext_t *context)
{
    static uintptr_t return_address;
    if (!TF_LOAD(return_address)) {
        uintptr_t stack[16];
        ucontext_t sample = {.uc_stack = {.ss_sp = stack, .ss_size = sizeof stack}};
        makecontext(&sample, nothing, 0);
        TF_STORE(return_address, top_of_stack(&sample));
    }
    return top_of_stack(context) == TF_LOAD(return_address);
}

TF_EXPORT int setcontext(const ucontext_t *context)
{
    const greg_t *registers = context->uc_mcontext.gregs;
    if (tf_self->stored.top && registers[REG_RIP] != (greg_t)tf_fiber_resumed &&
        !has_cpu_shadow_stack()) {
        if (is_new(context))
            tf_fiber_abandon();
        else
            tf_unwind_to((uintptr_t)registers[REG_RSP], true);
    }
    return tf_next_setcontext()(context);
}
