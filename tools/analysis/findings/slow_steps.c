#include "analysis/findings/slow_steps.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/findings/rank_series.h"
#include "analysis/machine.h"
#include "read/profile/rated.h"

/* Against a usual step. What all ranks do together every few steps, such as building neighbour
 * lists, is part of the algorithm unless it is very long. */
#define FACTOR_ALONE 5
#define FACTOR_TOGETHER 20
#define STEPS_PER_SPIKE 5
#define STEPS_PER_STALL 1.5
#define LEAST_OCCASIONS 3
#define LEAST_SPAN 0.3    /* of the run, from the first to the last */
#define LEAST_BETWEEN 0.1 /* of that time, in usual steps */
#define CALLS_PER_STALL 200
#define STALL_FACTOR 100
#define LEAST_OF_STEP 0.25 /* of the usual work, in a function whose calls count as steps */
#define ONE_CHILD 0.7      /* of the usual work, in a function that may hold a loop of its own */
#define LEAST_ALIKE 0.6
#define THREADS_ASKED 32 /* for how much the machine took */
#define LEAST_OWN 0.2    /* of their time, which the machine did not take */
#define SHORTEST_NS 10e6 /* without that */
/* Where the trace does not say when a thread waited for a CPU, a call must be longer than that. */
#define LONGEST_PREEMPTION_NS 50e6

static int by_start(const void *left, const void *right)
{
    const struct tf_long_call *a = left, *b = right;
    TF_ORDER_BY(a->from, b->from);
    return 0;
}

static double useful_time(const struct tf_profile_thread *thread)
{
    return thread->rated[TF_ACTIVITY_USEFUL];
}

/* What the wait for a CPU may have added to them: all of it in their intervals, but for half of
 * what the rest of those usually has. Other threads fare as the main one. */
static double taken_from(const struct tf_profile *profile, const struct tf_long_calls *calls)
{
    const struct tf_profile_rank *rank = &profile->ranks.at[calls->rank];
    double in_calls = 0, in_all = 0, length = 1, kept = 0;
    TF_EACH (interval, rank->intervals) {
        struct tf_taken_time taken = tf_taken_in(rank, interval);
        in_all += taken.useful + taken.waiting;
        length += interval->rated.end - interval->rated.start;
    }
    TF_EACH (interval, rank->intervals) {
        double touching = 0, rest = 1;
        TF_EACH (call, calls->longest) {
            double overlap = tf_overlap(&interval->all, call->from, call->to);
            touching += overlap > 0 ? call->time : 0;
            rest -= overlap;
        }
        struct tf_taken_time taken = tf_taken_in(rank, interval);
        double usual = rest * (interval->all.end - interval->all.start) * in_all / length;
        in_calls += fmin(touching, fmax(0, taken.useful + taken.waiting - usual / 2));
    }
    TF_EACH (call, calls->longest)
        kept += call->time;
    return fmin(fmin(in_all, calls->time), in_calls * fmax(1, calls->time / fmax(1, kept)));
}

/* Of the calls that were kept. */
struct occasions {
    double count, length; /* the second is the time in which any was under way */
    double calls, call_time;
    bool are_all;
};

static struct occasions find_occasions(struct tf_slow_steps *steps)
{
    struct occasions found = {.are_all = true};
    tf_longest_calls all = {0};
    for (const struct tf_long_calls *calls = steps->worst; calls < steps->worst + steps->threads;
         calls++) {
        found.are_all &= calls->longest.count < TF_MOST_LONG_CALLS;
        TF_EACH (call, calls->longest)
            *TF_APPEND(all) = *call;
    }
    tf_sort(all.at, all.count, sizeof *all.at, by_start);
    steps->from = all.count ? all.at->from : 0;
    TF_EACH (call, all) {
        found.count += call->from >= steps->to;
        found.length += fmax(0, call->to - fmax(call->from, steps->to));
        found.call_time += call->to - call->from;
        steps->to = fmax(steps->to, call->to);
    }
    found.calls = (double)all.count;
    free(all.at);
    return found;
}

/* Sums over the threads that have such calls. */
struct long_totals {
    double count, time, seen_time, ranks;
    double asked, taken; /* the time of the worst threads, and the machine's part of that */
    double *by_rank;     /* their time */
};

static struct long_totals add_up(const struct tf_profile *profile,
                                 const struct tf_slow_steps *steps)
{
    struct long_totals totals = {.by_rank = tf_allocate(profile->ranks.count, sizeof(double))};
    for (const struct tf_long_calls *calls = steps->worst; calls < steps->worst + steps->threads;
         calls++) {
        totals.count += calls->count;
        totals.time += calls->time;
        totals.seen_time += calls->seen_time;
        if (calls < steps->worst + THREADS_ASKED) {
            totals.asked += calls->time;
            totals.taken += taken_from(profile, calls);
        }
        totals.ranks += totals.by_rank[calls->rank] == 0;
        totals.by_rank[calls->rank] += calls->time;
    }
    return totals;
}

/* The ranks with about as much other work as the worst: only they could be expected to do alike. */
static double count_peers(const struct tf_profile *profile, const struct tf_slow_steps *steps,
                          const struct long_totals *totals)
{
    double peers = 0, own = useful_time(steps->worst->thread) - steps->worst->time;
    for (size_t i = 0; i < profile->ranks.count; i++)
        if (profile->ranks.at[i].threads.count)
            peers +=
                totals->by_rank[i] > 0 || useful_time(profile->ranks.at[i].threads.at) >= own / 3;
    return peers;
}

/* No rank can end sooner by more than its own long calls and its waits. */
static double most_gain(const struct tf_profile *profile, const struct long_totals *totals)
{
    double most = tf_time_held(profile);
    for (size_t i = 0; i < profile->ranks.count; i++) {
        const struct tf_profile_rank *rank = &profile->ranks.at[i];
        if (rank->threads.count)
            most = fmin(most,
                        tf_time_held(profile) - useful_time(rank->threads.at) + totals->by_rank[i]);
    }
    return most;
}

/* Where the function lies in the tree of the worst thread. */
struct surroundings {
    uint32_t own;  /* its heaviest path */
    uint32_t loop; /* the nearest caller of that which holds the steps in between, or TF_NONE */
    double beside; /* the time of that caller, without the long calls */
    enum place_in_tree { ELSEWHERE, IN_LOOP, ABOVE, IN_FUNCTION } * places; /* by path */
};

static struct surroundings surroundings_of(const struct tf_long_calls *calls, double between)
{
    const struct tf_profile_path *paths = calls->thread->paths.at;
    size_t count = calls->thread->paths.count;
    struct surroundings around = {TF_NONE, TF_NONE, useful_time(calls->thread) - calls->time,
                                  tf_allocate(count, sizeof *around.places)};
    for (uint32_t i = 0; i < count; i++)
        if (paths[i].function == calls->function &&
            (around.own == TF_NONE || paths[i].inclusive > paths[around.own].inclusive))
            around.own = i;
    bool *has_counts = tf_allocate(count, sizeof *has_counts);
    for (size_t i = count; i-- > 0;)
        if ((has_counts[i] |= paths[i].calls > 0) && paths[i].parent != TF_NONE)
            has_counts[paths[i].parent] = true;
    for (uint32_t i = around.own; i != TF_NONE; i = paths[i].parent) {
        around.places[i] = ABOVE;
        if (around.loop == TF_NONE && has_counts[i] &&
            (double)paths[i].inclusive - calls->time >= between / 2) {
            around.loop = i;
            around.beside = (double)paths[i].inclusive - calls->time;
        }
    }
    free(has_counts);
    bool *in_loop = tf_allocate(count, sizeof *in_loop);
    for (uint32_t i = 0; i < count; i++) {
        uint32_t parent = paths[i].parent;
        in_loop[i] =
            i == around.loop || around.loop == TF_NONE || (parent != TF_NONE && in_loop[parent]);
        if (paths[i].function == calls->function ||
            (parent != TF_NONE && around.places[parent] == IN_FUNCTION))
            around.places[i] = IN_FUNCTION;
        else if (in_loop[i] && around.places[i] == ELSEWHERE)
            around.places[i] = IN_LOOP;
    }
    free(in_loop);
    return around;
}

/* The calls of the outermost function that repeats and holds much of the work. Without one, those
 * of the heaviest thing that repeats. 0 if nothing does. A loop that communicates or has OpenMP
 * constructs does so in each step, so what it calls more often than any of those is no step. */
static double count_steps(const struct tf_profile *profile, const struct tf_slow_steps *steps,
                          const struct surroundings *around)
{
    const struct tf_long_calls *worst = steps->worst;
    const struct tf_profile_path *outermost = NULL, *heaviest = NULL;
    double work = fmin(around->beside, useful_time(worst->thread) - worst->time);
    double parallel_calls = 0;
    TF_EACH (path, worst->thread->paths) {
        size_t index = (size_t)(path - worst->thread->paths.at);
        enum place_in_tree place = around->places[index];
        if (place == ELSEWHERE ||
            (place == IN_FUNCTION && !(index == around->own && worst->are_outliers)) ||
            (double)path->calls < fmax(LEAST_OCCASIONS, steps->occasions / 2))
            continue;
        double time = (double)path->inclusive - (place == IN_LOOP ? 0 : worst->time);
        const struct tf_profile_function *function = &profile->functions.at[path->function];
        if (tf_is_parallel_call(function))
            parallel_calls = fmax(parallel_calls, (double)path->calls);
        else if (function->activity != TF_ACTIVITY_USEFUL)
            continue;
        if (function->activity == TF_ACTIVITY_USEFUL && time >= LEAST_OF_STEP * work &&
            (!outermost || path->calls < outermost->calls))
            outermost = path;
        if (place == IN_LOOP && (!heaviest || path->inclusive > heaviest->inclusive))
            heaviest = path;
    }
    double calls = outermost ? (double)outermost->calls : heaviest ? (double)heaviest->calls : 0;
    return parallel_calls > 0 ? fmin(calls, parallel_calls) : calls;
}

/* Samples do not count calls. If one other function beside it has the usual work and its recorded
 * calls, as a solver beside an assembly, each step of the program may well call both once. */
static bool may_be_in_every_step(const struct tf_profile_thread *thread,
                                 const struct surroundings *around)
{
    const struct tf_profile_path *paths = thread->paths.at;
    for (uint32_t i = 0; i < thread->paths.count; i++) {
        uint32_t child = i;
        if (!paths[i].calls || around->places[i] != IN_LOOP)
            continue;
        while (child != TF_NONE && paths[child].parent != around->loop)
            child = paths[child].parent;
        if (child != TF_NONE && around->places[child] == IN_LOOP &&
            (paths[child].flags & TF_NODE_SAMPLED) &&
            (double)paths[child].inclusive >= ONE_CHILD * around->beside)
            return true;
    }
    return false;
}

/* Whether the rank does the same work in both halves of a time, apart from the function. */
static bool is_one_phase(const struct tf_profile *profile, const struct tf_long_calls *calls,
                         const struct surroundings *around, double from, double to)
{
    struct halves {
        double times[2];
        bool is_left_out;
    } *functions = tf_allocate(profile->functions.count, sizeof *functions);
    TF_EACH (path, calls->thread->paths)
        functions[path->function].is_left_out |=
            around->places[path - calls->thread->paths.at] == IN_FUNCTION;
    const double edges[] = {from, (from + to) / 2, to};
    double sums[2] = {0}, alike = 0;
    TF_EACH (interval, profile->ranks.at[calls->rank].intervals)
        TF_EACH (share, interval->shares)
            for (unsigned half = 0; half < 2; half++) {
                if (functions[share->function].is_left_out ||
                    profile->functions.at[share->function].activity != TF_ACTIVITY_USEFUL)
                    continue;
                double time =
                    share->exclusive * tf_overlap(&interval->all, edges[half], edges[half + 1]);
                functions[share->function].times[half] += time;
                sums[half] += time;
            }
    for (size_t i = 0; i < profile->functions.count; i++)
        alike += fmin(functions[i].times[0] / fmax(1, sums[0]),
                      functions[i].times[1] / fmax(1, sums[1]));
    free(functions);
    return alike >= LEAST_ALIKE || sums[0] + sums[1] < (to - from - calls->time) / 4;
}

/* They come again and again in one phase. A lone stall will do in the midst of a steady run. */
static bool interrupt_like_steps(const struct tf_profile *profile,
                                 const struct tf_slow_steps *steps,
                                 const struct surroundings *around)
{
    double from = steps->running.start, held = steps->running.end - from;
    if (steps->occasions >= LEAST_OCCASIONS && steps->to - steps->from >= LEAST_SPAN * held)
        return is_one_phase(profile, steps->worst, around, steps->from, steps->to);
    return steps->is_stall && steps->from > from + held / 10 && steps->to < from + held * 0.9 &&
           is_one_phase(profile, steps->worst, around, from, from + held);
}

/* `mean` is that of a long call, and `delay` the time in which any was under way. */
static bool stand_out(const struct tf_profile *profile, struct tf_slow_steps *steps, double mean,
                      double delay)
{
    const struct tf_long_calls *worst = steps->worst;
    double span =
        steps->is_seen ? steps->to - steps->from : steps->running.end - steps->running.start;
    double between = span - delay;
    struct surroundings around = surroundings_of(worst, between);
    for (uint32_t i = around.own; i != TF_NONE; i = worst->thread->paths.at[i].parent)
        steps->depth++;
    double count = count_steps(profile, steps, &around);
    double work = fmin(around.beside, useful_time(worst->thread) - worst->time);
    steps->usual_step = fmax(work / fmax(1, count), worst->usual);
    steps->is_stall = worst->are_outliers && worst->all_calls >= CALLS_PER_STALL * worst->count &&
                      mean >= STALL_FACTOR * worst->usual &&
                      (worst->all_calls > 2 * count || worst->all_time - worst->time > work / 2);
    /* The calls are without what the machine took. The high limit allows for that in the step too.
     */
    const struct tf_profile_rank *rank = &profile->ranks.at[worst->rank];
    double kept = 1 - tf_taken_from(rank).useful / fmax(1, useful_time(rank->threads.at));
    double least_factor = steps->together ? FACTOR_TOGETHER * fmax(kept, 0.5) : FACTOR_ALONE;
    /* With too few steps between them, the program has just slowed down. */
    bool are_spikes =
        count >= STEPS_PER_SPIKE * steps->occasions && between >= LEAST_BETWEEN * span &&
        between / (steps->occasions - 1) >= 2 * around.beside / count &&
        mean >= least_factor * steps->usual_step &&
        !(steps->together && !worst->are_outliers && may_be_in_every_step(worst->thread, &around));
    bool good = around.own != TF_NONE &&
                (steps->is_stall ? count >= STEPS_PER_STALL * steps->occasions : are_spikes) &&
                interrupt_like_steps(profile, steps, &around);
    free(around.places);
    return good;
}

bool tf_judge_long_calls(const struct tf_profile *profile, const struct tf_long_calls *worst,
                         size_t threads, struct tf_slow_steps *steps)
{
    const struct tf_profile_rank *rank = &profile->ranks.at[worst->rank];
    *steps = (struct tf_slow_steps){
        .worst = worst, .threads = threads, .running = tf_running_time(profile, rank)};
    struct occasions kept = find_occasions(steps);
    struct long_totals totals = add_up(profile, steps);
    double peers = count_peers(profile, steps, &totals), at_once = kept.call_time / kept.length;
    /* The longest calls of two threads need not be those of the same occasions. */
    if (!kept.are_all && totals.ranks > peers / 2)
        at_once = totals.time / worst->time;
    steps->together = peers < 2 || fmin(at_once, totals.ranks) > 0.6 * peers;
    steps->occasions = kept.are_all ? kept.count * totals.time / totals.seen_time
                                    : fmax(worst->count, totals.count / at_once);
    steps->is_seen = totals.seen_time >= 0.95 * totals.time;
    double delay = fmin(fmax(worst->time, totals.time / at_once), most_gain(profile, &totals));
    double own_share = 1 - totals.taken / totals.asked;
    double mean = own_share * totals.time / totals.count;
    steps->cost = own_share * delay;
    free(totals.by_rank);
    bool knows_taken = profile->summary && worst->thread->index == 0;
    return kept.count > 0 && steps->cost >= tf_least_loss(profile, rank) &&
           own_share >= LEAST_OWN && mean >= (knows_taken ? SHORTEST_NS : LONGEST_PREEMPTION_NS) &&
           stand_out(profile, steps, mean, delay);
}
