#include "common/cleanup.h"

#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "common/memory.h"

struct draft {
    struct draft *earlier;
    char path[];
};

static struct draft *_Atomic latest;

/* Async-signal-safe. */
static void remove_all(void)
{
    for (const struct draft *draft = latest; draft; draft = draft->earlier)
        if (unlink(draft->path) != 0)
            rmdir(draft->path);
}

static void die_without_drafts(int number)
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
    struct sigaction action = {.sa_handler = die_without_drafts}, old;
    sigfillset(&action.sa_mask);
    for (size_t i = 0; i < sizeof numbers / sizeof *numbers; i++)
        if (sigaction(numbers[i], NULL, &old) == 0 && old.sa_handler == SIG_DFL)
            sigaction(numbers[i], &action, NULL);
}

void tf_draft_add(const char *path)
{
    size_t size = strlen(path) + 1;
    struct draft *draft = tf_allocate(1, sizeof *draft + size);
    memcpy(draft->path, path, size);
    if (!(draft->earlier = latest))
        catch_signals();
    latest = draft;
}

void tf_drafts_keep(void)
{
    for (struct draft *draft = atomic_exchange(&latest, NULL), *earlier; draft; draft = earlier) {
        earlier = draft->earlier;
        free(draft);
    }
}

__attribute__((destructor)) void tf_drafts_remove(void)
{
    remove_all();
    tf_drafts_keep();
}
