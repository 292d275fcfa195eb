#include "common/progress.h"

#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

/* Work of fewer items is over before anybody could read the line. */
#define LONG_WORK 200000

static struct {
    const char *work;
    uint64_t total, done, next;
    bool shown;
} progress = {.next = UINT64_MAX};

void tf_progress_start(const char *work, uint64_t total)
{
    tf_progress_clear();
    progress.work = work;
    progress.total = total;
    progress.done = 0;
    progress.next = total >= LONG_WORK && isatty(STDERR_FILENO) ? 0 : UINT64_MAX;
}

void tf_progress_add(uint64_t done)
{
    progress.done += done;
    if (progress.done < progress.next || progress.done > progress.total)
        return;
    progress.next = progress.done + progress.total / 100;
    progress.shown = true;
    fprintf(stderr, "\rtracefit: %s %3.0f %%", progress.work,
            100.0 * (double)progress.done / (double)progress.total);
}

void tf_progress_clear(void)
{
    if (progress.shown)
        fputs("\r\033[K", stderr);
    progress.shown = false;
}
