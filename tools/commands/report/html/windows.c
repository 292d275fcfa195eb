#include "commands/report/html/windows.h"

#include <stdlib.h>
#include <sys/param.h>

#include "analysis/windows.h"
#include "commands/report/html/values.h"

/* Of the limits in calls.c and arrows.c. */
#define HELD_CALLS 700000U
#define HELD_ARROWS 60000U
/* Of those, what the slow windows after the slowest leave to the typical ones. */
#define TYPICAL_SHARE 0.4
#define MOST_HELD_SHARE 0.95
#define MOST_WINDOWS 1000U
/* A window is counted, and held, in equal cells. */
#define CELLS 256U
/* A window that has no steps is divided as if it had so many. */
#define ASSUMED_STEPS 16U

struct page_load {
    uint64_t calls, arrows;
};

struct page_window {
    struct tf_summary_window window;
    struct page_load cells[CELLS];
    unsigned cell; /* the last that was counted in, which spares most divisions */
    unsigned held; /* so many cells, from the first on */
};

struct held_stretch {
    uint64_t from, to;
};

struct tf_page_windows {
    const struct tf_profile *profile;
    const struct tf_lanes *lanes;
    TF_ARRAY(struct page_window) all;   /* by interest */
    struct page_load load;              /* of all that is held */
    TF_ARRAY(struct held_stretch) held; /* by time, and apart from each other */
    size_t found; /* among those, by the last search; the next mostly ends there too */

    /* While counting a location: the windows that its time has reached, and not yet passed. */
    TF_ARRAY(struct page_window *) by_start;
    size_t passed, reached;
    uint32_t location;
};

static uint64_t cell_length(const struct page_window *entry)
{
    return (entry->window.to - entry->window.from) / CELLS + 1;
}

static uint64_t held_to(const struct page_window *entry)
{
    return MIN(entry->window.from + entry->held * cell_length(entry), entry->window.to);
}

void tf_page_windows_weigh(struct tf_page_windows *windows, const struct tf_event *event)
{
    if (event->location != windows->location) {
        windows->location = event->location;
        windows->passed = windows->reached = 0;
    }
    if (windows->passed == windows->by_start.count ||
        windows->lanes->lanes[event->location] == TF_NONE)
        return;
    bool sends = event->kind != TF_EVENT_ENTER;
    struct page_window **entries = windows->by_start.at;
    uint64_t time = tf_archive_since(windows->lanes->archive, event->time);
    /* The calls that are open as a window begins are held with it. */
    while (windows->reached < windows->by_start.count &&
           entries[windows->reached]->window.from <= time)
        entries[windows->reached++]->cells[0].calls += event->depth;
    while (windows->passed < windows->reached && entries[windows->passed]->window.to < time)
        windows->passed++;
    for (size_t i = windows->passed; i < windows->reached; i++) {
        struct page_window *entry = entries[i];
        if (entry->window.to < time)
            continue;
        uint64_t into = time - entry->window.from, length = cell_length(entry);
        if (into - entry->cell * length >= length)
            entry->cell = (unsigned)(into / length);
        struct page_load *cell = &entry->cells[entry->cell];
        cell->arrows += sends;
        cell->calls += !sends;
    }
}

static int by_start(const void *left, const void *right)
{
    const struct page_window *a = *(struct page_window *const *)left;
    const struct page_window *b = *(struct page_window *const *)right;
    TF_ORDER_BY(a->window.from, b->window.from);
    return 0;
}

/* Holds its first `cells`, if all that is held then stays within `share` of the room. */
static void try_to_hold(struct tf_page_windows *windows, struct page_window *entry, unsigned cells,
                        double share)
{
    struct page_load load = windows->load;
    for (unsigned cell = entry->held; cell < cells; cell++) {
        load.calls += entry->cells[cell].calls;
        load.arrows += entry->cells[cell].arrows;
    }
    if ((double)load.calls > share * HELD_CALLS || (double)load.arrows > share * HELD_ARROWS)
        return;
    windows->load = load;
    entry->held = MAX(entry->held, cells);
}

static void hold_first_steps(struct tf_page_windows *windows, uint64_t steps)
{
    TF_EACH (entry, windows->all) {
        uint64_t all = entry->window.steps ? entry->window.steps : ASSUMED_STEPS;
        if (!entry->window.slow)
            try_to_hold(windows, entry, (unsigned)MIN((steps * CELLS - 1) / all + 1, CELLS), 1);
    }
}

static void choose(struct tf_page_windows *windows)
{
    TF_EACH (entry, windows->all)
        if (entry->window.slow)
            try_to_hold(windows, entry, CELLS, windows->load.calls ? 1 - TYPICAL_SHARE : 1);
    /* Steps differ in length, so it takes the time of two to be sure of a whole one. */
    hold_first_steps(windows, 2);
    hold_first_steps(windows, 1);
    TF_EACH (entry, windows->all)
        try_to_hold(windows, entry, CELLS, 1);
}

static void join_held(struct tf_page_windows *windows)
{
    TF_EACH (each, windows->by_start) {
        struct held_stretch stretch = {(*each)->window.from, held_to(*each)};
        size_t count = windows->held.count;
        if (!(*each)->held)
            continue;
        if (count && stretch.from <= windows->held.at[count - 1].to)
            windows->held.at[count - 1].to = MAX(windows->held.at[count - 1].to, stretch.to);
        else
            *TF_APPEND(windows->held) = stretch;
    }
}

struct tf_page_windows *tf_page_windows_new(const struct tf_profile *profile,
                                            const struct tf_lanes *lanes)
{
    struct tf_page_windows *windows = tf_allocate(1, sizeof *windows);
    *windows = (struct tf_page_windows){.profile = profile, .lanes = lanes};
    tf_window_list sorted = tf_windows_by_interest(profile);
    for (size_t i = 0; i < sorted.count && i < MOST_WINDOWS; i++)
        TF_APPEND(windows->all)->window = sorted.at[i];
    free(sorted.at);
    TF_EACH (entry, windows->all)
        *TF_APPEND(windows->by_start) = entry;
    tf_sort((void *)windows->by_start.at, windows->by_start.count, sizeof(struct page_window *),
            by_start);
    return windows;
}

void tf_page_windows_choose(struct tf_page_windows *windows)
{
    choose(windows);
    join_held(windows);
}

void tf_page_windows_free(struct tf_page_windows *windows)
{
    free(windows->all.at);
    free(windows->held.at);
    free((void *)windows->by_start.at);
    free(windows);
}

/* The first held stretch that does not end before `time`. */
static size_t find_held(const struct tf_page_windows *windows, uint64_t time)
{
    size_t low = 0;
    for (size_t high = windows->held.count; low < high;) {
        size_t middle = (low + high) / 2;
        if (windows->held.at[middle].to < time)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

bool tf_page_windows_hold(struct tf_page_windows *windows, uint64_t from, uint64_t to)
{
    const struct held_stretch *held = windows->held.at;
    size_t count = windows->held.count, next = windows->found;
    if (next > count || (next < count && held[next].to < from) ||
        (next > 0 && held[next - 1].to >= from))
        next = windows->found = find_held(windows, from);
    return next < count && held[next].from <= to;
}

void tf_page_windows_give_way(struct tf_page_windows *windows, size_t held, size_t all)
{
    if ((double)held < MOST_HELD_SHARE * (double)all)
        return;
    windows->held.count = 0;
    TF_EACH (entry, windows->all)
        entry->held = 0;
}

json_t *tf_page_windows_list(const struct tf_page_windows *windows, bool complete)
{
    json_t *list = tf_page_pack("[]");
    TF_EACH (entry, windows->all) {
        const struct tf_summary_window *window = &entry->window;
        json_t *item =
            tf_page_pack("{sb ss}", "slow", window->slow, "text", tf_describe_window(window).text);
        tf_page_set(item, "from", tf_page_count(window->from));
        tf_page_set(item, "to", tf_page_count(window->to));
        tf_page_set(item, "heldTo", tf_page_count(complete ? window->to : held_to(entry)));
        tf_page_set(item, "steps", tf_page_count(window->steps));
        tf_page_set(item, "slowest", tf_page_count(window->slowest));
        tf_page_set(item, "ranks",
                    tf_window_lacks_ranks(windows->profile, window) ? tf_page_count(window->ranks)
                                                                    : json_null());
        tf_page_add(list, item);
    }
    return list;
}
