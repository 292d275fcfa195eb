#include "interpose/fiber.h"

#include <sys/mman.h>

#include "base/next.h"
#include "buffer/tables.h"
#include "interpose/unwind_to.h"
#include "record/call.h"

#define CALLS_ON_STACK 32U

struct tf_fiber {
    uint64_t seal;
    uint64_t count;
    struct tf_suspended *mapped; /* for a deeper stack */
    uint64_t unused;
    struct tf_suspended calls[CALLS_ON_STACK]; /* the innermost first */
};

_Static_assert(sizeof(struct tf_fiber) == TF_FIBER_SIZE, "calls.S makes room for it");

TF_NEXT(swapcontext);
TF_NEXT(setcontext);

static uint64_t seal_of(const struct tf_fiber *fiber)
{
    const uint64_t odd = UINT64_C(0x9e3779b97f4a7c15);
    uint64_t seal = ((uintptr_t)fiber + fiber->count) * odd + (uintptr_t)fiber->mapped;
    for (uint64_t i = 0; fiber->count <= CALLS_ON_STACK && i < fiber->count; i++)
        seal = (seal * odd + fiber->calls[i].key) * odd + fiber->calls[i].sp;
    return seal;
}

static struct tf_suspended *room_for(struct tf_fiber *fiber, uint64_t count)
{
    if (count <= CALLS_ON_STACK)
        return fiber->calls;
    long area = TF_SYSCALL(SYS_mmap, 0, count * sizeof(struct tf_suspended), PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return fiber->mapped = area < 0 ? NULL : (struct tf_suspended *)area;
}

static void suspend_calls(struct tf_thread_state *state, struct tf_fiber *fiber)
{
    tf_unwind(state, 0);
    uint64_t count = 0;
    for (const struct tf_frame *frame = state->stored.top; frame->parent; frame = frame->parent)
        count++;
    struct tf_suspended *calls = room_for(fiber, count);
    for (; calls && fiber->count < count; fiber->count++)
        tf_suspend_top_call(state, &calls[fiber->count]);
    tf_unwind(state, INTPTR_MAX);
}

__typeof__(swapcontext) *tf_fiber_suspend(struct tf_fiber *fiber)
{
    fiber->count = 0;
    fiber->mapped = NULL;
    /* It also gives the thread its location, which takes more stack than a fiber may have. */
    struct tf_thread_state *state = tf_hook_begin(TF_FRAME_ADDRESS());
    if (state) {
        suspend_calls(state, fiber);
        tf_hook_end(state);
    } else if (tf_thread_is_nested()) {
        tf_thread_lose_track();
    }
    fiber->seal = seal_of(fiber);
    return tf_next_swapcontext();
}

void tf_fiber_resume(struct tf_fiber *fiber)
{
    if (fiber->seal != seal_of(fiber)) {
        tf_unwind_to((uintptr_t)(fiber + 1), false);
        return;
    }
    fiber->seal++;
    struct tf_thread_state *state = tf_hook_begin(TF_FRAME_ADDRESS());
    if (state) {
        /* What is open belongs to a fiber that has left for good. */
        tf_unwind(state, INTPTR_MAX);
        const struct tf_suspended *calls =
            fiber->count > CALLS_ON_STACK ? fiber->mapped : fiber->calls;
        for (uint64_t left = fiber->count; left; left--)
            if (!tf_resume_call(state, &calls[left - 1]))
                break;
        tf_hook_end(state);
        if (fiber->count)
            tf_count_limit(TF_LIMIT_SPLIT, 1);
    }
    if (fiber->mapped)
        TF_SYSCALL(SYS_munmap, fiber->mapped, fiber->count * sizeof(struct tf_suspended));
}

static void nothing(void)
{
}

static uintptr_t top_of_stack(const ucontext_t *context)
{
    return *(const uintptr_t *)context->uc_mcontext.gregs[REG_RSP];
}

/* Whether makecontext has made it: its function is to return to libc. */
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

static void leave_for_good(void)
{
    struct tf_thread_state *state = tf_hook_begin(TF_FRAME_ADDRESS());
    if (state) {
        tf_unwind(state, INTPTR_MAX);
        tf_hook_end(state);
    }
}

TF_EXPORT int setcontext(const ucontext_t *context)
{
    const greg_t *registers = context->uc_mcontext.gregs;
    if (tf_self->stored.top && registers[REG_RIP] != (greg_t)tf_fiber_resumed) {
        if (is_new(context))
            leave_for_good();
        else
            tf_unwind_to((uintptr_t)registers[REG_RSP], true);
    }
    return tf_next_setcontext()(context);
}
