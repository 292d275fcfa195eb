/* usage: skipped_exits jump|thread. `step` never returns: a handler jumps out of it, or its thread
 * exits. The status is 1 if the snapshot was taken inside the handler, whose stack may be small. */
#include <glob.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <string.h>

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
    signal(SIGALRM, jump_back);
    if (!sigsetjmp(back, 1))
        step(NULL);
    glob_t found;
    return glob("trace/snapshot*", 0, NULL, &found) != GLOB_NOMATCH;
}
