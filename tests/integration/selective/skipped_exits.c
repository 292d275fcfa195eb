/* usage: skipped_exits jump|thread. `step` never returns: a handler on a small signal stack jumps
 * out of it, or its thread exits. */
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>

enum { GUARD = 65536, STACK = 12288 };

static sigjmp_buf back;

static void jump_back(int number)
{
    siglongjmp(back, number);
}

__attribute__((noinline)) static void *step(void *in_thread)
{
    if (in_thread)
        pthread_exit(NULL);
    raise(SIGALRM);
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc > 1 && strcmp(argv[1], "thread") == 0) {
        pthread_t thread;
        return pthread_create(&thread, NULL, step, argv) || pthread_join(thread, NULL);
    }
    char *area =
        mmap(NULL, GUARD + STACK, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(area, GUARD, PROT_NONE);
    sigaltstack(&(stack_t){.ss_sp = area + GUARD, .ss_size = STACK}, NULL);
    sigaction(SIGALRM, &(struct sigaction){.sa_handler = jump_back, .sa_flags = SA_ONSTACK}, NULL);
    if (!sigsetjmp(back, 1))
        step(NULL);
    return 0;
}
