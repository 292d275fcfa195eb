#include "common/progress.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/param.h>
#include <unistd.h>

#define TICKS_PER_SECOND 4U
/* Work of so many items shows at once. */
#define LONG_WORK 1000000
#define MOST_DEPTH 8

static struct {
    pthread_mutex_t lock; /* for all but the atomics, which only the main thread writes */
    struct progress_work {
        const char *name;
        uint64_t total;
        _Atomic uint64_t done;
    } stack[MOST_DEPTH + 1]; /* by depth; deeper work counts in the first, which never shows */
    unsigned depth, ticks;
    atomic_bool may_draw;
    bool started, on_terminal, shown;
} progress = {.lock = PTHREAD_MUTEX_INITIALIZER};

static struct progress_work *innermost(void)
{
    return &progress.stack[progress.depth <= MOST_DEPTH ? progress.depth : 0];
}

/* The cursor goes back to the start of the line, so that what is printed without warning covers it.
 */
static void draw(void)
{
    const struct progress_work *work = innermost();
    for (unsigned depth = 1; depth <= MIN(progress.depth, MOST_DEPTH); depth++)
        if (!progress.stack[depth].name)
            return;
    if (!progress.may_draw || !work->name)
        return;
    char share[16] = "";
    if (work->total)
        snprintf(share, sizeof share, " %3.0f %%",
                 100.0 * (double)MIN(work->done, work->total) / (double)work->total);
    fprintf(stderr, "\rtracefit: %s%s (%u s)\033[K\r", work->name, share,
            progress.ticks / TICKS_PER_SECOND);
    progress.shown = true;
}

static void erase(void)
{
    if (progress.shown)
        fputs("\r\033[K", stderr);
    progress.shown = false;
}

static void *keep_drawing(void *unused)
{
    for (;;) {
        usleep(1000000 / TICKS_PER_SECOND);
        pthread_mutex_lock(&progress.lock);
        progress.ticks++;
        draw();
        pthread_mutex_unlock(&progress.lock);
    }
    return unused;
}

/* Signals are for the main thread. Without the thread, only the line is missing. */
static void start_drawing(void)
{
    sigset_t all, before;
    pthread_t thread;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &before);
    if (pthread_create(&thread, NULL, keep_drawing, NULL) == 0)
        pthread_detach(thread);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

void tf_progress_start(const char *work, uint64_t total)
{
    if (!progress.started && (progress.on_terminal = isatty(STDERR_FILENO)))
        start_drawing();
    progress.started = true;
    pthread_mutex_lock(&progress.lock);
    if (++progress.depth <= MOST_DEPTH)
        *innermost() = (struct progress_work){work, total, 0};
    progress.may_draw = true;
    if (!work)
        erase();
    else if (progress.on_terminal && total >= LONG_WORK)
        draw();
    pthread_mutex_unlock(&progress.lock);
}

void tf_progress_end(void)
{
    pthread_mutex_lock(&progress.lock);
    progress.may_draw = --progress.depth > 0;
    if (!progress.may_draw)
        erase();
    pthread_mutex_unlock(&progress.lock);
}

void tf_progress_add(uint64_t done)
{
    _Atomic uint64_t *sum = &innermost()->done;
    atomic_store_explicit(sum, atomic_load_explicit(sum, memory_order_relaxed) + done,
                          memory_order_relaxed);
    atomic_store_explicit(&progress.may_draw, true, memory_order_relaxed);
}

void tf_progress_clear(void)
{
    pthread_mutex_lock(&progress.lock);
    progress.may_draw = false;
    erase();
    pthread_mutex_unlock(&progress.lock);
}
