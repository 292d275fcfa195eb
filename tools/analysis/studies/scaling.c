#include "analysis/studies/scaling.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "common/command.h"
#include "common/text.h"

/* POP's line between what is acceptable and what is not. */
#define ACCEPTABLE 0.8
/* Of the largest run: a function that costs less is not listed. */
#define LEAST_COST 0.005
#define BUSY_MACHINE 0.05
#define MUCH_UNRATED 0.05
#define SHORT_RUN_NS 100e6
#define PATH_WIDTH 60

double tf_ideal_time(const struct tf_scaling *study, size_t size, double reference)
{
    const struct tf_scaling_size *sizes = study->sizes.at;
    return study->weak ? reference : reference * (double)sizes[0].cpus / (double)sizes[size].cpus;
}

static struct tf_scaling_size measure(struct tf_study_run run)
{
    struct tf_scaling_size size = {.run = run,
                                   .ranks = run.profile->ranks.count,
                                   .cpus = tf_cpus_of(run.profile),
                                   .time = tf_longest_rank_time(run.profile),
                                   .pop = tf_run_efficiency(run.profile)};
    TF_EACH (rank, run.profile->ranks)
        size.run_queue_share += tf_rated_run_queue_wait(rank) / size.time / (double)size.ranks;
    return size;
}

static int by_size(const struct tf_scaling_size *a, const struct tf_scaling_size *b)
{
    TF_ORDER_BY(a->cpus, b->cpus);
    TF_ORDER_BY(a->ranks, b->ranks);
    return 0;
}

static int by_size_and_time(const void *left, const void *right)
{
    const struct tf_scaling_size *a = left, *b = right;
    TF_ORDER_BY(by_size(a, b), 0);
    TF_ORDER_BY(a->time, b->time);
    return strcmp(a->run.path, b->run.path);
}

static void merge_repeats(struct tf_scaling *study)
{
    struct tf_scaling_size *all = study->sizes.at;
    size_t merged = 0;
    tf_sort(all, study->sizes.count, sizeof *all, by_size_and_time);
    for (size_t first = 0, end; first < study->sizes.count; first = end) {
        for (end = first + 1; end < study->sizes.count && by_size(&all[first], &all[end]) == 0;)
            end++;
        struct tf_scaling_size median = all[(first + end - 1) / 2];
        median.repeats = end - first;
        median.fastest = all[first].time;
        median.slowest = all[end - 1].time;
        all[merged++] = median;
    }
    study->sizes.count = merged;
}

static double useful_time(const struct tf_scaling_size *size)
{
    return size->pop.parallel * size->time * (double)size->cpus;
}

static void rate_sizes(struct tf_scaling *study)
{
    const struct tf_scaling_size *first = study->sizes.at;
    TF_EACH (size, study->sizes) {
        size_t index = (size_t)(size - first);
        double growth = (double)size->cpus / (double)first->cpus;
        size->efficiency = tf_ideal_time(study, index, first->time) / size->time;
        size->speed_up = size->efficiency * growth;
        size->computation_scalability =
            useful_time(first) * (study->weak ? growth : 1) / useful_time(size);
        size->global_efficiency = size->pop.parallel * size->computation_scalability;
    }
}

static int by_cost(const void *left, const void *right)
{
    const struct tf_scaling_function *a = left, *b = right;
    TF_ORDER_BY(b->cost, a->cost);
    return strcmp(a->row->name, b->row->name);
}

static bool falls_behind(const struct tf_scaling *study, const struct tf_function_row *row,
                         size_t size, double efficiency)
{
    return tf_ideal_time(study, size, row->runs[0].time + row->runs[0].error) <
           efficiency * (row->runs[size].time - row->runs[size].error);
}

static void find_functions(struct tf_scaling *study)
{
    size_t last = study->sizes.count - 1;
    struct tf_profile **profiles = (struct tf_profile **)tf_allocate(last + 1, sizeof(void *));
    for (size_t size = 0; size <= last; size++)
        profiles[size] = study->sizes.at[size].run.profile;
    study->rows = tf_functions_side_by_side(profiles, last + 1);
    free((void *)profiles);
    TF_EACH (row, study->rows) {
        struct tf_scaling_function function = {
            row, row->runs[last].time - tf_ideal_time(study, last, row->runs[0].time), last};
        if (function.cost < LEAST_COST * study->sizes.at[last].time ||
            !falls_behind(study, row, last, 1))
            continue;
        while (function.stops > 1 && falls_behind(study, row, function.stops - 1, ACCEPTABLE))
            function.stops--;
        if (!falls_behind(study, row, last, ACCEPTABLE))
            function.stops = SIZE_MAX;
        *TF_APPEND(study->functions) = function;
    }
    tf_sort(study->functions.at, study->functions.count, sizeof *study->functions.at, by_cost);
}

/* Whether most of the work of either run is in functions that the other has too. */
static bool share_their_work(struct tf_profile *a, struct tf_profile *b)
{
    tf_function_rows rows = tf_functions_side_by_side((struct tf_profile *[]){a, b}, 2);
    double all[2] = {0}, shared[2] = {0};
    TF_EACH (row, rows) {
        if (row->activity != TF_ACTIVITY_USEFUL)
            continue;
        bool named = strcmp(row->name, TF_OUTSIDE_NAME) != 0 && strcmp(row->name, "main") != 0;
        for (unsigned run = 0; run < 2; run++) {
            all[run] += row->runs[run].time;
            shared[run] += named && row->runs[!run].time > 0 ? row->runs[run].time : 0;
        }
    }
    tf_function_rows_free(&rows);
    return shared[0] > all[0] / 2 || shared[1] > all[1] / 2;
}

/* A program may have several names, such as those of its builds with and without MPI. */
static bool check_run(struct tf_study_run run, struct tf_study_run first)
{
    const struct tf_profile *profile = run.profile;
    if (tf_why_incomplete(profile))
        return !tf_fail("%s is not a complete run: %s", run.path, tf_why_incomplete(profile));
    if (tf_longest_rank_time(profile) <= 0 || tf_run_efficiency(profile).parallel <= 0)
        return !tf_fail("%s has no useful time to compare", run.path);
    if (profile->summary && first.profile->summary &&
        strcmp(profile->program, first.profile->program) != 0 &&
        !share_their_work(run.profile, first.profile))
        return !tf_fail("%s and %s are runs of different programs, %s and %s", first.path, run.path,
                        tf_short_name(first.profile->program, PATH_WIDTH).text,
                        tf_short_name(profile->program, PATH_WIDTH).text);
    return true;
}

/* The most that a main thread works before MPI_Init and after MPI_Finalize. */
static double unrated_work(const struct tf_profile *profile)
{
    double most = 0;
    TF_EACH (rank, profile->ranks)
        TF_EACH (thread, rank->threads)
            if (thread->index == 0)
                most = fmax(most,
                            thread->before[TF_ACTIVITY_USEFUL] + thread->after[TF_ACTIVITY_USEFUL]);
    return most;
}

static void note_doubts(struct tf_scaling *study)
{
    const struct tf_scaling_size *first = study->sizes.at, *last = first + study->sizes.count - 1;
    double growth = (double)last->cpus / (double)first->cpus;
    double work = useful_time(last) / useful_time(first);
    /* Nearer to the other kind's ideal than to its own, by a wide margin. */
    if (study->weak ? work < pow(growth, 0.25) : work > pow(growth, 0.75))
        *TF_APPEND(study->notes) =
            tf_format("On %.3gx the CPUs the useful time is %.2fx. If the problem %s, use --%s.",
                      growth, work, study->weak ? "stayed the same" : "grew with them",
                      study->weak ? "strong" : "weak");
    double unrated = unrated_work(last->run.profile);
    if (unrated >= MUCH_UNRATED * last->time)
        *TF_APPEND(study->notes) =
            tf_format("The largest run works for %s before MPI_Init or after MPI_Finalize. Only "
                      "the functions' times include that.",
                      tf_time(unrated).text);
    TF_EACH (size, study->sizes) {
        struct tf_phrase path = tf_short_name(size->run.path, PATH_WIDTH);
        if (size->run_queue_share >= BUSY_MACHINE)
            *TF_APPEND(study->notes) =
                tf_format("The machine was busy in %s: ranks waited for a CPU %.0f %% of the time.",
                          path.text, 100 * size->run_queue_share);
        if (size->time < SHORT_RUN_NS)
            *TF_APPEND(study->notes) = tf_format("%s is too short to be sure of.", path.text);
        if (!size->run.profile->summary)
            *TF_APPEND(study->notes) =
                tf_format("%s has no profile: only the calls in its timeline count.", path.text);
    }
}

bool tf_study_scaling(struct tf_scaling *study, const struct tf_study_run *runs, size_t count,
                      bool weak)
{
    *study = (struct tf_scaling){.weak = weak};
    for (size_t i = 0; i < count; i++)
        if (!check_run(runs[i], runs[0]))
            return false;
    study->sizes.at = tf_allocate(count, sizeof *study->sizes.at);
    for (study->sizes.room = count; study->sizes.count < count; study->sizes.count++)
        study->sizes.at[study->sizes.count] = measure(runs[study->sizes.count]);
    merge_repeats(study);
    if (study->sizes.at[0].cpus == study->sizes.at[study->sizes.count - 1].cpus) {
        tf_fail("all runs are on %s, counting ranks and OpenMP threads; 'tracefit diff' compares "
                "such runs",
                tf_plural(study->sizes.at[0].cpus, "CPU").text);
        tf_scaling_free(study);
        return false;
    }
    rate_sizes(study);
    find_functions(study);
    note_doubts(study);
    return true;
}

void tf_scaling_free(struct tf_scaling *study)
{
    TF_EACH (note, study->notes)
        free(*note);
    free((void *)study->notes.at);
    free(study->sizes.at);
    free(study->functions.at);
    tf_function_rows_free(&study->rows);
}
