#include "common/cleanup.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/memory.h"

struct cleanup_entry {
    struct cleanup_entry *earlier;
    char path[];
};

static struct cleanup_entry *_Atomic latest;

/* Async-signal-safe. */
static void remove_all(void)
{
    for (const struct cleanup_entry *entry = latest; entry; entry = entry->earlier)
        if (unlink(entry->path) != 0)
            rmdir(entry->path);
}

static void clean_up_and_die(int number)
{
    remove_all();
    signal(number, SIG_DFL);
    raise(number);
}

/* A signal that was ignored, as under nohup, stays so. */
static void catch_signals(void)
{
    static const int numbers[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGABRT, SIGUSR1, SIGUSR2,
                                  SIGPIPE, SIGALRM, SIGTERM, SIGXCPU, SIGXFSZ};
    struct sigaction action = {.sa_handler = clean_up_and_die}, old;
    sigfillset(&action.sa_mask);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        if (sigaction(numbers[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
            sigaction(numbers[i], &action, NULL);
}

void tf_cleanup_add(const char *path)
{
    size_t size = strlen(path) + 1;
    struct cleanup_entry *entry = tf_allocate(1, sizeof *entry + size);
    memcpy(entry->path, path, size);
    if (!(entry->earlier = latest))
        catch_signals();
    latest = entry;
}

void tf_cleanup_cancel(void)
{
    for (struct cleanup_entry *entry = atomic_exchange(&latest, NULL), *earlier; entry;
         entry = earlier) {
        earlier = entry->earlier;
        free(entry);
    }
}

__attribute__((destructor)) void tf_cleanup_run(void)
{
    remove_all();
    tf_cleanup_cancel();
}
