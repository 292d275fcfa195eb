#include "analysis/studies/runs.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/efficiency.h"

/* A count of samples is off by no more than so many standard deviations. */
#define DEVIATIONS 3

uint64_t tf_cpus_of(const struct tf_profile *profile)
{
    uint64_t cpus = 0;
    TF_EACH (rank, profile->ranks)
        cpus += 1 + rank->workers;
    return cpus;
}

const char *tf_why_incomplete(const struct tf_profile *profile)
{
    const struct tf_summary *summary = profile->summary;
    TF_EACH (rank, profile->ranks)
        if (rank->missing)
            return "it lacks ranks";
    if (!summary || summary->complete)
        return NULL;
    return strcmp(summary->state, "snapshot") == 0   ? "it is a snapshot"
           : strcmp(summary->state, "finished") == 0 ? "its images were damaged"
                                                     : "it did not end normally";
}

double tf_rated_run_queue_wait(const struct tf_profile_rank *rank)
{
    double wait = 0;
    TF_EACH (interval, rank->intervals)
        wait += interval->run_queue_wait *
                tf_overlap(&interval->all, interval->rated.start, interval->rated.end);
    struct tf_rank_time spent = tf_time_of_rank(rank);
    return fmin(wait, tf_cpu_time_of(&spent).elapsed);
}

/* The time that a sample stands for, or 0. */
static double sample_period(const struct tf_profile *profile)
{
    double time = 0, samples = 0;
    if (!profile->summary)
        return 0;
    TF_EACH (function, profile->summary->functions) {
        if (function->region < profile->functions.count &&
            profile->functions.at[function->region].sampled) {
            time += (double)profile->functions.at[function->region].exclusive;
            samples += (double)function->samples;
        }
    }
    return samples > 0 ? time / samples : 0;
}

struct tabulation {
    tf_function_rows rows;
    struct tf_names names; /* of the rows */
    size_t runs;
};

static uint32_t row_named(struct tabulation *table, const char *name, enum tf_activity activity)
{
    uint32_t row = tf_names_add(&table->names, name);
    if (row == table->rows.count)
        *TF_APPEND(table->rows) = (struct tf_function_row){
            name, activity, tf_allocate(table->runs, sizeof(struct tf_function_time))};
    return row;
}

static void add_path(struct tf_function_time *sum, const struct tf_profile *profile,
                     const struct tf_profile_path *path)
{
    const struct tf_profile_function *function = &profile->functions.at[path->function];
    double time = function->is_setup ? 0 : (double)path->exclusive;
    sum->time += time;
    sum->error += (double)function->time_error * time / fmax((double)function->exclusive, time + 1);
    sum->estimated |= tf_exclusive_is_estimated(function);
}

static void keep_longest(struct tf_function_time *longest, struct tf_function_time *sum)
{
    if (sum->time > longest->time)
        *longest = *sum;
    *sum = (struct tf_function_time){0};
}

static void add_run(struct tabulation *table, const struct tf_profile *profile, size_t run)
{
    uint32_t outside = row_named(table, TF_OUTSIDE_NAME, TF_ACTIVITY_USEFUL);
    uint32_t *rows = tf_allocate(profile->functions.count, sizeof *rows);
    TF_EACH (function, profile->functions)
        rows[function - profile->functions.at] =
            row_named(table, function->name, function->activity);
    struct tf_function_time *sums = tf_allocate(table->rows.count, sizeof *sums);
    TF_EACH (rank, profile->ranks) {
        TF_EACH (thread, rank->threads) {
            if (!thread->counts)
                continue;
            TF_EACH (path, thread->paths)
                add_path(&sums[rows[path->function]], profile, path);
            TF_EACH (path, thread->paths)
                keep_longest(&table->rows.at[rows[path->function]].runs[run],
                             &sums[rows[path->function]]);
            sums[outside].time = thread->index == 0 ? (double)thread->outside : 0;
            sums[outside].estimated = thread->outside_estimated;
            keep_longest(&table->rows.at[outside].runs[run], &sums[outside]);
        }
    }
    double period = sample_period(profile);
    TF_EACH (row, table->rows)
        if (row->runs[run].estimated)
            row->runs[run].error += DEVIATIONS * sqrt(row->runs[run].time * period);
    free(sums);
    free(rows);
}

tf_function_rows tf_functions_side_by_side(struct tf_profile *const *profiles, size_t count)
{
    struct tabulation table = {.runs = count};
    for (size_t run = 0; run < count; run++)
        add_run(&table, profiles[run], run);
    tf_names_free(&table.names);
    return table.rows;
}

void tf_function_rows_free(tf_function_rows *rows)
{
    TF_EACH (row, *rows)
        free(row->runs);
    free(rows->at);
}
