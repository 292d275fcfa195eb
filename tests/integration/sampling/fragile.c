/* Programs that a sampler's signal could harm. Usage: fragile MODE. Each exits with 0 if it is not.
 */
#define _GNU_SOURCE
#include <libunwind.h>
#include <poll.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "../../programs/spinning/spin.h"

static volatile int failed;

static void unwind_often(void)
{
    unw_set_caching_policy(unw_local_addr_space, UNW_CACHE_NONE);
    for (long end = thread_cpu_us() + 200000; thread_cpu_us() < end;) {
        unw_context_t context;
        unw_cursor_t cursor;
        unw_proc_info_t info;
        unw_getcontext(&context);
        unw_init_local(&cursor, &context);
        while (unw_step(&cursor) > 0)
            unw_get_proc_info(&cursor, &info);
    }
}

static void use_much_stack(int signal)
{
    char array[2500] = {(char)signal};
    __asm__ volatile("" : : "r"(array) : "memory");
    spin(20);
}

static void wait_with_own_mask(int signal)
{
    (void)signal;
    sigset_t none;
    sigemptyset(&none);
    spin(20);
    failed |= ppoll(NULL, 0, &(struct timespec){0, 1000}, &none) != 0;
}

static void raise_to(struct sigaction action)
{
    struct sigaction read_back;
    failed |= sigaction(SIGUSR1, &action, NULL) || sigaction(SIGUSR1, NULL, &read_back) ||
              sigismember(&read_back.sa_mask, SIGURG) != sigismember(&action.sa_mask, SIGURG);
    raise(SIGUSR1);
}

static void set_signal_stack(size_t size)
{
    static char area[16384];
    sigaltstack(&(stack_t){.ss_sp = area + sizeof area - size, .ss_size = size}, NULL);
}

static struct {
    char data[8192];
    _Alignas(64) char stack[2048];
} fiber;

static void run_on_fiber(void)
{
    for (long i = 0; i < 100000000; i++)
        __asm__ volatile("");
}

static void *switch_to_fiber(void *unused)
{
    __asm__ volatile("mov %%rsp, %%rbx; mov %0, %%rsp; call *%1; mov %%rbx, %%rsp"
                     :
                     : "r"(fiber.stack + sizeof fiber.stack), "r"(run_on_fiber)
                     : "rax", "rbx", "rcx", "rdx", "rsi", "rdi", "memory");
    for (size_t i = 0; i < sizeof fiber.data; i++)
        failed |= fiber.data[i];
    return unused;
}

int main(int argc, char **argv)
{
    const char *mode = argc > 1 ? argv[1] : "";
    pthread_t thread;
    struct sigaction action = {.sa_handler = wait_with_own_mask};
    spin(5);
    if (strcmp(mode, "libunwind") == 0) {
        unwind_often();
    } else if (strcmp(mode, "handler_on_stack") == 0) {
        set_signal_stack(8192);
        raise_to((struct sigaction){.sa_handler = use_much_stack, .sa_flags = SA_ONSTACK});
    } else if (strcmp(mode, "tiny_stack") == 0) {
        set_signal_stack(2048);
        spin(20);
    } else if (strcmp(mode, "masked_handler") == 0) {
        sigfillset(&action.sa_mask);
        raise_to(action);
    } else if (strcmp(mode, "fiber") == 0) {
        failed |=
            pthread_create(&thread, NULL, switch_to_fiber, NULL) || pthread_join(thread, NULL);
    } else {
        failed = dup(2) != 0;
        failed |= dup(2) != 3;
    }
    return failed != 0;
}
