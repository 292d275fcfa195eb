#include "process/signal_stack.h"

#include <signal.h>
#include <sys/mman.h>

#include "arch/compiler.h"
#include "base/system.h"

/* Far more than we need: a handler of the program's that asks for a signal stack and has set none
 * runs here too. Pages that are not touched cost nothing. */
#define STACK_SIZE ((size_t)512 << 10)
#define GUARD_SIZE ((size_t)64 << 10)

/* Those of threads that have ended. To map and unmap one adds half to what a thread costs. */
#define SPARES 4U
static void *spares[SPARES];

static _Thread_local char *ours __attribute__((tls_model("initial-exec")));

char *tf_stack_map(size_t size)
{
    long area = TF_SYSCALL(SYS_mmap, 0, GUARD_SIZE + size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (area < 0)
        return NULL;
    TF_SYSCALL(SYS_mprotect, area, GUARD_SIZE, PROT_NONE);
    return (char *)area + GUARD_SIZE;
}

void *tf_signal_stack_map(void)
{
    for (unsigned i = 0; i < SPARES; i++) {
        void *spare = __atomic_exchange_n(&spares[i], NULL, __ATOMIC_ACQUIRE);
        if (spare)
            return spare;
    }
    return tf_stack_map(STACK_SIZE);
}

void tf_signal_stack_unmap(void *stack)
{
    for (unsigned i = 0; i < SPARES; i++) {
        void *none = NULL;
        if (TF_SWAP_IF(spares[i], none, stack))
            return;
    }
    TF_SYSCALL(SYS_munmap, (char *)stack - GUARD_SIZE, GUARD_SIZE + STACK_SIZE);
}

void tf_signal_stack_adopt(void *stack)
{
    /* The thread has one already if a signal handler has recorded its first event. */
    if (ours)
        tf_signal_stack_unmap(stack);
    else
        ours = stack;
    tf_signal_stack_provide();
}

void tf_signal_stack_provide(void)
{
    if (!ours)
        ours = tf_signal_stack_map();
    struct tf_signal_stack present = tf_signal_stack();
    if (present.low == present.high)
        tf_signal_stack_restore();
}

void tf_signal_stack_restore(void)
{
    stack_t stack = {.ss_sp = ours, .ss_size = STACK_SIZE};
    if (ours)
        TF_SYSCALL(SYS_sigaltstack, &stack, 0);
}

void tf_signal_stack_free(void)
{
    stack_t none = {.ss_flags = SS_DISABLE};
    if (!ours ||
        (tf_signal_stack().low == (uintptr_t)ours && TF_SYSCALL(SYS_sigaltstack, &none, 0)))
        return;
    char *stack = ours;
    ours = NULL;
    TF_IN_ORDER();
    tf_signal_stack_unmap(stack);
}

bool tf_signal_stack_is_ours(const void *low)
{
    return ours && low == ours;
}
