#include "analysis/waits/waiting.h"

#include <math.h>
#include <stdlib.h>

#include "analysis/windows.h"

/* Of the run: less waiting is not worth another pass. */
#define LEAST_WAITING 0.01
#define LEAST_LISTED 0.001
#define GOOD_PART 0.2

enum { CRITICAL_PATH, MEAN_RANK, FIXED_ACCOUNTS };

/* From the end backwards, the path stays on a rank until that has waited, and then goes to the one
 * that it waited for. */
static void book_critical_path(struct tf_waiting *waiting, const struct tf_episode *episode,
                               struct tf_ledger *ledger)
{
    uint32_t rank = episode->waits[episode->count - 1].culprit;
    uint64_t to = episode->to;
    for (size_t i = episode->count + 1; i-- > 0;) {
        const struct tf_wait *wait = i ? &episode->waits[i - 1] : NULL;
        if (wait && wait->victim != rank)
            continue;
        uint64_t from = wait ? wait->to : episode->from;
        tf_ledger_book(ledger, CRITICAL_PATH, rank, from, to, episode->weight);
        waiting->critical_of_rank[rank] += episode->weight * (double)(to - from);
        to = from;
        rank = wait ? wait->culprit : rank;
    }
}

static void book_episode(struct tf_waiting *waiting, const struct tf_profile *profile,
                         const struct tf_episode *episode, struct tf_ledger *ledger)
{
    double share = episode->weight / (double)tf_ranks_present(profile);
    for (uint32_t rank = 0; rank < profile->ranks.count; rank++)
        if (!profile->ranks.at[rank].missing)
            tf_ledger_book(ledger, MEAN_RANK, rank, episode->from, episode->to, share);
    book_critical_path(waiting, episode, ledger);
    tf_trace_delays(&waiting->delays, episode, (uint32_t)profile->ranks.count, ledger);
    waiting->covered += (double)(episode->to - episode->from);
    waiting->waits += episode->count;
}

static int by_delay_and_path(const void *left, const void *right)
{
    const struct tf_ledger_entry *a = left, *b = right;
    TF_ORDER_BY(a->account / 2, b->account / 2);
    TF_ORDER_BY(a->path, b->path);
    TF_ORDER_BY(a->account, b->account);
    return 0;
}

/* What a path has from the delays of messages, or of collectives. */
struct delay_share {
    double late, meanwhile;
    double most;
    uint32_t delay; /* that gives it the most */
};

/* What late ranks spent less in one path is taken off the others only at the end, once it is summed
 * over all waits. So the noise of samples cancels. */
static void read_delays(struct tf_waiting *waiting, struct tf_ledger *ledger, double ranks)
{
    _Static_assert(FIXED_ACCOUNTS % 2 == 0, "the two accounts of a delay sort together");
    tf_sort(ledger->entries.at, ledger->entries.count, sizeof *ledger->entries.at,
            by_delay_and_path);
    struct delay_share(*shares)[2] = tf_allocate(waiting->tree.paths.count, sizeof *shares);
    TF_EACH (entry, ledger->entries) {
        if (entry->account < FIXED_ACCOUNTS || !waiting->delays.list.at)
            continue;
        uint32_t index = (entry->account - FIXED_ACCOUNTS) / 2;
        const struct tf_delay *delay = &waiting->delays.list.at[index];
        struct tf_traced_path *times = &waiting->times[entry->path];
        struct delay_share *share = &shares[entry->path][delay->kind == TF_WAIT_COLLECTIVE];
        bool is_victims = entry->account == tf_delay_account(&waiting->delays, index, true);
        double cost = (is_victims ? -entry->time : entry->time) / ranks;
        *(is_victims ? &share->meanwhile : &share->late) += entry->time / ranks;
        times->caused += cost;
        times->indirect += cost * delay->indirect / (delay->direct + delay->indirect);
        const struct tf_ledger_entry *next = entry + 1;
        if (next < ledger->entries.at + ledger->entries.count && next->path == entry->path &&
            next->account == entry->account + 1)
            cost -= next->time / ranks;
        if (cost > share->most)
            share->most = cost, share->delay = index;
    }
    for (size_t i = 0; i < waiting->tree.paths.count; i++) {
        const struct delay_share *share =
            &shares[i][shares[i][0].most < GOOD_PART * shares[i][1].most];
        waiting->times[i].delay = share->most > 0 ? share->delay : TF_NONE;
        waiting->times[i].caused *= share->most > 0;
        waiting->times[i].late = share->late;
        waiting->times[i].meanwhile = share->meanwhile;
    }
    free(shares);
}

/* The causes add up to the waiting, and windows give no more of that than the profile has. */
static void scale_times(struct tf_waiting *waiting, const struct tf_profile *profile)
{
    double traced = 0, caused = 0, length = 0;
    TF_EACH (delay, waiting->delays.list)
        traced += (delay->direct + delay->indirect) / (double)tf_ranks_present(profile);
    for (size_t i = 0; i < waiting->tree.paths.count; i++) {
        caused += fmax(0, waiting->times[i].caused);
        length += waiting->times[i].critical;
    }
    double real = waiting->is_whole ? traced : fmin(traced, tf_mpi_waiting(&waiting->lost.job));
    double scale = waiting->is_whole ? 1 : waiting->lost.elapsed / fmax(1, length);
    for (struct tf_traced_path *times = waiting->times;
         times < waiting->times + waiting->tree.paths.count; times++) {
        double indirect = times->caused > 0 ? fmin(1, fmax(0, times->indirect / times->caused)) : 0;
        times->caused = fmax(0, times->caused) * real / fmax(1, caused);
        times->indirect = indirect * times->caused;
        times->critical *= scale;
        times->mean *= scale;
        times->variance *= scale * scale;
    }
    for (size_t rank = 0; rank < profile->ranks.count; rank++)
        waiting->critical_of_rank[rank] *= scale;
}

static void trace_waits(struct tf_waiting *waiting, const struct tf_found_waits *found,
                        struct tf_archive *archive, const struct tf_profile *profile,
                        const bool *counts_as_caller)
{
    struct tf_ledger ledger = {.counts_as_caller = counts_as_caller};
    waiting->delays.first_account = FIXED_ACCOUNTS;
    waiting->critical_of_rank = tf_allocate(profile->ranks.count, sizeof(double));
    TF_EACH (episode, found->episodes)
        book_episode(waiting, profile, episode, &ledger);
    tf_ledger_fill(&ledger, archive, profile, FIXED_ACCOUNTS);
    waiting->tree = ledger.tree;
    ledger.tree = (struct tf_profile_thread){0};
    waiting->times = tf_allocate(waiting->tree.paths.count, sizeof *waiting->times);
    TF_EACH (entry, ledger.entries) {
        struct tf_traced_path *times = &waiting->times[entry->path];
        if (entry->account >= FIXED_ACCOUNTS)
            continue;
        *(entry->account == CRITICAL_PATH ? &times->critical : &times->mean) += entry->time;
        times->variance += entry->variance;
    }
    read_delays(waiting, &ledger, (double)tf_ranks_present(profile));
    scale_times(waiting, profile);
    tf_ledger_free(&ledger);
}

struct tf_waiting tf_explain_waits(struct tf_found_waits found, struct tf_archive *archive,
                                   const struct tf_profile *profile, const bool *counts_as_caller)
{
    struct tf_waiting waiting = {.lost = tf_account_for_time(profile, &found.mpi),
                                 .mpi = found.mpi,
                                 .skew = found.skew,
                                 .from_windows = found.from_windows,
                                 .is_whole = found.is_whole};
    if (found.episodes.count &&
        tf_mpi_waiting(&waiting.lost.job) >= LEAST_WAITING * waiting.lost.elapsed)
        trace_waits(&waiting, &found, archive, profile, counts_as_caller);
    TF_EACH (episode, found.episodes)
        free(episode->waits);
    free(found.episodes.at);
    return waiting;
}

void tf_waiting_free(struct tf_waiting *waiting)
{
    free(waiting->lost.ranks);
    tf_mpi_times_free(&waiting->mpi);
    free(waiting->tree.paths.at);
    free(waiting->times);
    free(waiting->critical_of_rank);
    tf_delays_free(&waiting->delays);
}

struct tf_phrase tf_describe_traced(const struct tf_waiting *waiting)
{
    struct tf_phrase waits = tf_plural(waiting->waits, "wait");
    return waiting->is_whole
               ? tf_phrase("%s in the whole run", waits.text)
               : tf_phrase("%s in %s of the run", waits.text, tf_time(waiting->covered).text);
}

const char *tf_path_name(const struct tf_profile *profile, const struct tf_profile_path *path)
{
    return path->function == TF_NONE ? "<outside all regions>"
                                     : profile->functions.at[path->function].name;
}

bool tf_is_work_path(const struct tf_profile *profile, const struct tf_profile_path *path)
{
    return path->function == TF_NONE ||
           profile->functions.at[path->function].activity != TF_ACTIVITY_MPI;
}

static int by_falling(const void *left, const void *right, void *values)
{
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    TF_ORDER_BY(((const double *)values)[b], ((const double *)values)[a]);
    TF_ORDER_BY(a, b);
    return 0;
}

static tf_path_list list_paths(const struct tf_waiting *waiting, bool critical)
{
    tf_path_list list = {0};
    double *values = tf_allocate(waiting->tree.paths.count, sizeof *values);
    for (uint32_t i = 0; i < waiting->tree.paths.count; i++) {
        values[i] = critical ? waiting->times[i].critical : waiting->times[i].caused;
        if (values[i] > 0 && values[i] >= LEAST_LISTED * waiting->lost.elapsed)
            *TF_APPEND(list) = i;
    }
    if (list.count)
        qsort_r(list.at, list.count, sizeof *list.at, by_falling, values);
    free(values);
    return list;
}

tf_path_list tf_paths_that_cause_waits(const struct tf_waiting *waiting)
{
    return list_paths(waiting, false);
}

tf_path_list tf_critical_paths(const struct tf_waiting *waiting)
{
    return list_paths(waiting, true);
}
