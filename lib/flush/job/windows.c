#include "flush/job/windows.h"

#include <stdlib.h>
#include <string.h>

#include "base/sorted.h"
#include "flush/job/clock.h"
#include "flush/job/own_windows.h"

#define MAX_CANDIDATES (TF_MAX_WINDOWS + 1 + TF_SLOW_WINDOWS)

struct slowest {
    struct tf_job_window at[TF_SLOW_WINDOWS]; /* by falling priority; unused ones have 0 */
};

/* What the ranks have of a candidate. */
struct cover {
    uint64_t from, to;
    uint32_t ranks;
    uint32_t steps; /* of the samples in that stretch, on the rank that has fewest */
};

#define COVERS_AT_ONCE 32U
struct covers {
    struct cover at[COVERS_AT_ONCE];
};

struct agreement {
    struct tf_flush *flush;
    struct tf_bytes own;     /* of struct tf_own_window */
    struct tf_bytes covered; /* the stretches of which this rank has everything, in ticks */
    struct tf_bytes candidates;
};

static struct tf_job_window in_job_time(const struct tf_flush *flush,
                                        const struct tf_own_window *own)
{
    const struct tf_window *stored = &own->stored;
    return (struct tf_job_window){.from_ns = tf_job_ns(flush, stored->from),
                                  .to_ns = tf_job_ns(flush, stored->to),
                                  .usual_ns = tf_duration_ns(&flush->time, stored->usual),
                                  .slowest_ns = tf_duration_ns(&flush->time, stored->slowest),
                                  .steps = stored->steps,
                                  .priority = stored->priority,
                                  .reason = own->reason};
}

/* The first tick at that time of the job or later, or the last of the run. */
static uint64_t ticks_at(const struct tf_flush *flush, uint64_t ns)
{
    uint64_t low = flush->time.start;
    for (uint64_t high = flush->time.end; low < high;) {
        uint64_t middle = low + (high - low) / 2;
        if (tf_job_ns(flush, middle) < ns)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static uint64_t overlap(uint64_t from, uint64_t to, const struct tf_job_window *window)
{
    from = MAX(from, window->from_ns);
    to = MIN(to, window->to_ns);
    return from <= to ? to - from + 1 : 0;
}

/* Two ranks' windows of one slow step count once, as that of the rank that it cost more. */
static void add_slow(struct slowest *slowest, const struct tf_job_window *window)
{
    struct tf_job_window *place = &slowest->at[TF_SLOW_WINDOWS - 1];
    for (unsigned i = TF_SLOW_WINDOWS; i--;) {
        const struct tf_job_window *other = &slowest->at[i];
        if (other->priority &&
            4 * overlap(other->from_ns, other->to_ns, window) >=
                3 * (MIN(other->to_ns - other->from_ns, window->to_ns - window->from_ns) + 1) &&
            other->ranks != window->ranks)
            place = &slowest->at[i];
    }
    if (place->priority >= window->priority)
        return;
    for (; place > slowest->at && place[-1].priority < window->priority; place--)
        place[0] = place[-1];
    *place = *window;
}

static void combine_slowest(void *into, const void *from)
{
    for (unsigned i = 0; i < TF_SLOW_WINDOWS; i++)
        add_slow(into, &((const struct slowest *)from)->at[i]);
}

static void add_slowest(struct agreement *agreement)
{
    struct tf_flush *flush = agreement->flush;
    const struct tf_own_window *own = (const struct tf_own_window *)agreement->own.data;
    struct slowest slowest = {0};
    for (size_t i = 0; i < agreement->own.size / sizeof *own; i++) {
        struct tf_job_window window = in_job_time(flush, &own[i]);
        window.ranks = flush->tree.rank; /* for now, whose it is */
        if (window.reason == TF_WINDOW_SLOW)
            add_slow(&slowest, &window);
    }
    tf_allreduce(&flush->tree, &slowest, sizeof slowest, combine_slowest);
    for (unsigned i = 0; i < TF_SLOW_WINDOWS && slowest.at[i].priority; i++)
        tf_bytes_add(&agreement->candidates, &slowest.at[i], sizeof *slowest.at);
}

/* Samples that follow each other are one window, unless only one of them is made of steps. */
static size_t join_samples(const struct agreement *agreement, struct tf_job_window *joined)
{
    const struct tf_own_window *own = (const struct tf_own_window *)agreement->own.data;
    size_t count = 0;
    uint64_t last_to = 0;
    for (size_t i = 0; i < agreement->own.size / sizeof *own; i++) {
        if (own[i].reason != TF_WINDOW_SAMPLE)
            continue;
        struct tf_job_window window = in_job_time(agreement->flush, &own[i]);
        if (count && own[i].stored.from == last_to + 1 &&
            !joined[count - 1].steps == !window.steps) {
            joined[count - 1].to_ns = window.to_ns;
            joined[count - 1].steps += MIN(window.steps, UINT32_MAX - joined[count - 1].steps);
        } else {
            joined[count++] = window;
        }
        last_to = own[i].stored.to;
    }
    return count;
}

struct leader {
    uint64_t covered_ns, rank, count;
};

static void combine_leaders(void *into, const void *from)
{
    if (((const struct leader *)from)->covered_ns < ((struct leader *)into)->covered_ns)
        *(struct leader *)into = *(const struct leader *)from;
}

static void take_candidate(void *candidates, const void *item, size_t size)
{
    tf_bytes_add(candidates, item, size);
}

static void add_samples(struct agreement *agreement)
{
    struct tf_flush *flush = agreement->flush;
    struct tf_bytes joined = {0};
    struct leader leader = {0, flush->tree.rank, 0};
    if (agreement->own.size &&
        tf_bytes_reserve(&joined, agreement->own.size / sizeof(struct tf_own_window) *
                                      sizeof(struct tf_job_window)))
        leader.count = join_samples(agreement, (struct tf_job_window *)joined.data);
    const struct tf_job_window *windows = (const struct tf_job_window *)joined.data;
    for (size_t i = 0; i < leader.count; i++)
        leader.covered_ns += windows[i].to_ns - windows[i].from_ns;
    if (!leader.count)
        leader.covered_ns = UINT64_MAX;
    tf_allreduce(&flush->tree, &leader, sizeof leader, combine_leaders);

    struct tf_bytes gathered = {0};
    struct tf_funnel funnel = {&flush->tree, take_candidate, &gathered, {0}};
    if (leader.rank == flush->tree.rank && leader.count)
        tf_funnel_put(&funnel, windows, leader.count * sizeof *windows);
    tf_funnel_close(&funnel);
    tf_bytes_free(&joined);
    for (size_t i = 0; i < MIN(leader.count, MAX_CANDIDATES); i++) {
        struct tf_job_window window = {0};
        if (gathered.size >= (i + 1) * sizeof window)
            memcpy(&window, gathered.data + i * sizeof window, sizeof window);
        tf_broadcast(&flush->tree, &window, sizeof window);
        tf_bytes_add(&agreement->candidates, &window, sizeof window);
    }
    tf_bytes_free(&gathered);
}

static uint32_t steps_in(const struct agreement *agreement, const struct tf_stretch *stretch)
{
    const struct tf_own_window *own = (const struct tf_own_window *)agreement->own.data;
    uint64_t steps = 0;
    for (size_t i = 0; i < agreement->own.size / sizeof *own; i++)
        if (own[i].reason == TF_WINDOW_SAMPLE && own[i].stored.from >= stretch->from &&
            own[i].stored.to <= stretch->to)
            steps += own[i].stored.steps;
    return (uint32_t)MIN(steps, UINT32_MAX);
}

/* The stretch of this rank that has most of the window, if that is enough; or null. */
static const struct tf_stretch *find_cover(const struct agreement *agreement,
                                           const struct tf_job_window *window, struct cover *cover)
{
    const struct tf_flush *flush = agreement->flush;
    const struct tf_stretch *all = (const struct tf_stretch *)agreement->covered.data, *best = NULL;
    uint64_t length = window->to_ns - window->from_ns;
    uint64_t most = MIN(MAX(window->slowest_ns / 4 * 3, window->usual_ns / 2), length / 4 * 3);
    for (size_t i = tf_stretch_at(&agreement->covered, ticks_at(flush, window->from_ns));
         i < agreement->covered.size / sizeof *all; i++) {
        /* Nothing happens on a rank before its start and after its end. */
        uint64_t from = all[i].from <= flush->time.start ? 0 : tf_job_ns(flush, all[i].from);
        uint64_t to = all[i].to >= flush->time.end ? UINT64_MAX : tf_job_ns(flush, all[i].to);
        if (from > window->to_ns)
            break;
        if (overlap(from, to, window) > most) {
            most = overlap(from, to, window);
            best = &all[i];
            *cover = (struct cover){from, to, 1, steps_in(agreement, best)};
        }
    }
    return best;
}

static void intersect_covers(void *into, const void *from)
{
    for (unsigned i = 0; i < COVERS_AT_ONCE; i++) {
        struct cover *cover = &((struct covers *)into)->at[i];
        const struct cover *other = &((const struct covers *)from)->at[i];
        *cover = (struct cover){MAX(cover->from, other->from), MIN(cover->to, other->to),
                                cover->ranks + other->ranks, MIN(cover->steps, other->steps)};
    }
}

static void enclose_covers(void *into, const void *from)
{
    for (unsigned i = 0; i < COVERS_AT_ONCE; i++) {
        struct cover *cover = &((struct covers *)into)->at[i];
        const struct cover *other = &((const struct covers *)from)->at[i];
        cover->from = MIN(cover->from, other->from);
        cover->to = MAX(cover->to, other->to);
    }
}

static void narrow(struct tf_job_window *window, const struct cover *cover)
{
    uint64_t length = window->to_ns - window->from_ns;
    window->from_ns = MAX(window->from_ns, cover->from);
    window->to_ns = MIN(window->to_ns, cover->to);
    window->ranks = window->from_ns <= window->to_ns ? cover->ranks : 0;
    if (!window->ranks || !window->steps)
        return;
    uint64_t lost = length - (window->to_ns - window->from_ns);
    uint64_t step = window->reason == TF_WINDOW_SLOW ? window->usual_ns : length / window->steps;
    /* Ranks with as many steps differ by no more than their skew. */
    if (window->reason == TF_WINDOW_SAMPLE && lost < 2 * step && cover->steps)
        window->steps = MIN(window->steps, cover->steps);
    else
        window->steps -= (uint32_t)MIN((lost + step / 2) / MAX(step, 1), window->steps - 1);
}

/* Ranks are not quite in step. So each goes on for a step beyond the window if it can, and keeps
 * all of its own window of a slow step. One whose edge is near that of the window has the same step
 * there, and the window is listed so as to include it. */
static struct cover select_own(struct agreement *agreement, const struct tf_job_window *window)
{
    struct tf_flush *flush = agreement->flush;
    struct cover cover, listed = {window->from_ns, window->to_ns, 0, 0};
    const struct tf_stretch *stretch = window->ranks ? find_cover(agreement, window, &cover) : NULL;
    if (!stretch)
        return listed;
    uint64_t before = window->from_ns - MIN(cover.from, window->from_ns);
    uint64_t after = MAX(cover.to, window->to_ns) - window->to_ns;
    uint64_t margin = flush->tree.ranks > 1 ? window->usual_ns : 0;
    bool is_alike = window->reason == TF_WINDOW_SAMPLE && cover.steps == window->steps;
    uint64_t near = is_alike ? 2 * margin : margin / 2;
    margin = MAX(margin, near);
    struct tf_stretch kept = *stretch;
    if (before > margin)
        kept.from = MAX(kept.from, ticks_at(flush, window->from_ns - margin));
    if (after > margin)
        kept.to = MIN(kept.to, ticks_at(flush, window->to_ns + margin));
    tf_bytes_add(&flush->selection.stretches, &kept, sizeof kept);

    const struct tf_own_window *own = (const struct tf_own_window *)agreement->own.data;
    for (size_t i = 0; window->reason == TF_WINDOW_SLOW && i < agreement->own.size / sizeof *own;
         i++)
        if (own[i].reason == TF_WINDOW_SLOW && own[i].stored.from <= kept.to &&
            own[i].stored.to >= kept.from)
            tf_bytes_add(&flush->selection.stretches,
                         &(struct tf_stretch){own[i].stored.from, own[i].stored.to}, sizeof kept);
    listed.from -= before <= near ? before : 0;
    listed.to += after <= near ? after : 0;
    return listed;
}

/* Both are collective: they work on the candidates, of which all ranks have `count`. */
static void narrow_all(struct agreement *agreement, struct tf_job_window *windows, size_t count)
{
    for (size_t first = 0; first < count; first += COVERS_AT_ONCE) {
        struct covers covers = {0};
        size_t some = MIN(count - first, COVERS_AT_ONCE);
        for (size_t i = 0; i < some; i++)
            if (!find_cover(agreement, &windows[first + i], &covers.at[i]))
                covers.at[i] = (struct cover){0, UINT64_MAX, 0, UINT32_MAX};
        tf_allreduce(&agreement->flush->tree, &covers, sizeof covers, intersect_covers);
        for (size_t i = 0; i < some; i++)
            narrow(&windows[first + i], &covers.at[i]);
    }
}

static void select_all(struct agreement *agreement, struct tf_job_window *windows, size_t count)
{
    for (size_t first = 0; first < count; first += COVERS_AT_ONCE) {
        struct covers covers = {0};
        size_t some = MIN(count - first, COVERS_AT_ONCE);
        for (size_t i = 0; i < some; i++)
            covers.at[i] = select_own(agreement, &windows[first + i]);
        tf_tree_reduce(&agreement->flush->tree, &covers, sizeof covers, enclose_covers);
        for (size_t i = 0; i < some; i++) {
            windows[first + i].from_ns = covers.at[i].from;
            windows[first + i].to_ns = covers.at[i].to;
        }
    }
}

/* A sample that some rank lacks is of use only where few are better. */
static void drop_lesser_samples(struct tf_job_window *windows, size_t count)
{
    uint32_t most_ranks = 0;
    size_t best = 0, lesser = 0;
    for (size_t i = 0; i < count; i++)
        if (windows[i].reason == TF_WINDOW_SAMPLE)
            most_ranks = MAX(most_ranks, windows[i].ranks);
    for (size_t i = 0; i < count; i++)
        if (windows[i].reason == TF_WINDOW_SAMPLE)
            ++*(windows[i].ranks == most_ranks ? &best : &lesser);
    for (size_t i = 0; i < count && 4 * best >= lesser; i++)
        if (windows[i].reason == TF_WINDOW_SAMPLE && windows[i].ranks < most_ranks)
            windows[i].ranks = 0;
}

/* False if the two have to stay apart. */
static bool absorb(struct tf_job_window *slower, const struct tf_job_window *window)
{
    uint64_t shared = overlap(slower->from_ns, slower->to_ns, window);
    uint64_t more = window->to_ns - window->from_ns + 1 - shared;
    if (!slower->ranks || !shared || (more && slower->ranks != window->ranks))
        return false;
    slower->from_ns = MIN(slower->from_ns, window->from_ns);
    slower->to_ns = MAX(slower->to_ns, window->to_ns);
    uint64_t step = MAX(window->usual_ns, 1);
    slower->steps += (uint32_t)MIN((more + step / 2) / step, MAX(window->steps, 2) - 1);
    return true;
}

/* They follow the samples, the slowest first. Those that overlap become one. One that only some
 * ranks found slow, and not by much, says nothing. */
static void drop_lesser_slow(const struct tf_flush *flush, struct tf_job_window *windows,
                             size_t count)
{
    size_t first = 0;
    while (first < count && windows[first].reason != TF_WINDOW_SLOW)
        first++;
    for (size_t i = first; i < count; i++) {
        struct tf_job_window *window = &windows[i];
        if (i >= first + TF_SLOWEST && window->ranks < flush->job.present &&
            window->slowest_ns < 2 * window->usual_ns)
            window->ranks = 0;
        for (size_t slower = first; window->ranks && slower < i; slower++)
            if (absorb(&windows[slower], window))
                window->ranks = 0;
    }
}

static void find_covered(struct agreement *agreement)
{
    struct tf_flush *flush = agreement->flush;
    const struct tf_own_window *own = (const struct tf_own_window *)agreement->own.data;
    struct tf_bytes *covered = &agreement->covered;
    for (size_t i = 0; i < agreement->own.size / sizeof *own; i++)
        tf_bytes_add(covered, &(struct tf_stretch){own[i].stored.from, own[i].stored.to},
                     sizeof(struct tf_stretch));
    if (!flush->missing && !flush->image.damage && !flush->fit.lost_windows &&
        tf_cut_is_pristine(flush, &flush->image.header.cut))
        tf_bytes_add(covered, &(struct tf_stretch){flush->time.start, flush->time.end},
                     sizeof(struct tf_stretch));
    tf_stretches_unite(covered);
}

static int by_start(const void *a, const void *b)
{
    const struct tf_job_window *x = a, *y = b;
    return tf_compare(x->from_ns, y->from_ns) ?: tf_compare(x->reason, y->reason);
}

void tf_windows_agree(struct tf_flush *flush, const uint32_t least[TF_WINDOW_REASON_N])
{
    uint64_t is_reduced = !flush->missing && !tf_cut_is_pristine(flush, &flush->selection.cut);
    tf_allreduce(&flush->tree, &is_reduced, sizeof is_reduced, tf_combine_max);
    if (!is_reduced)
        return;
    const struct tf_windows *table = tf_windows_of(flush);
    if (table && table->stopped && !flush->image.header.cut.full_time)
        tf_flush_warn(flush, "a process has no windows: its buffer is too small for them");
    struct agreement agreement = {flush, tf_own_windows(flush, least), {0}, {0}};
    find_covered(&agreement);
    tf_release_image(flush);
    add_samples(&agreement);
    add_slowest(&agreement);

    /* A rank that has run out of memory must not leave the others waiting. */
    if (tf_lowest_rank(&flush->tree, agreement.candidates.failed) == TF_NONE) {
        struct tf_job_window *windows = (struct tf_job_window *)agreement.candidates.data;
        size_t count = agreement.candidates.size / sizeof *windows;
        narrow_all(&agreement, windows, count);
        drop_lesser_samples(windows, count);
        drop_lesser_slow(flush, windows, count);
        select_all(&agreement, windows, count);
        for (size_t i = 0; i < count && flush->tree.rank == 0; i++)
            if (windows[i].ranks)
                tf_bytes_add(&flush->windows, &windows[i], sizeof *windows);
        if (flush->windows.size)
            qsort(flush->windows.data, flush->windows.size / sizeof *windows, sizeof *windows,
                  by_start);
    }
    tf_stretches_unite(&flush->selection.stretches);
    if (agreement.candidates.failed || agreement.covered.failed || flush->windows.failed ||
        flush->selection.stretches.failed)
        tf_flush_fail(flush, "out of memory");
    tf_bytes_free(&agreement.own);
    tf_bytes_free(&agreement.covered);
    tf_bytes_free(&agreement.candidates);
}
