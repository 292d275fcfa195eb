/* Work that makes other ranks wait. If the same ranks have more of it all through the run, the
 * totals show it. Otherwise it is what the critical path has beyond the mean rank. */
#include <math.h>
#include <stdlib.h>

#include "analysis/efficiency.h"
#include "analysis/findings/blame.h"
#include "analysis/findings/excess.h"
#include "analysis/findings/losses.h"
#include "analysis/findings/noise.h"
#include "analysis/findings/stack.h"
#include "analysis/machine.h"
#include "analysis/windows.h"

/* Of what the critical path has beyond the mean: if the totals show this much, the cause stays. */
#define STAYING_SHARE 0.6
/* Of the busiest rank's excess: one with this much is among the busiest. */
#define BUSY_SHARE 0.7
/* Of a function's time on a late rank: another that spends less does not run it. */
#define RUNS_SHARE 0.15
/* The same in the totals, which are more exact. */
#define ONLY_SHARE 0.02
/* Of the waiting: with this much through third ranks, it travels. */
#define TRAVELLING_SHARE 0.25
/* Of a function's time on all ranks: with this much on the critical path, one runs it at a time. */
#define ALONE_SHARE 0.85
/* Of a late rank's work: those who wait for it in a collective and have done less, take turns. */
#define IDLE_SHARE 0.25

/* The rest of a busy rank's work, if it is this much, may be longer by about the same factor. */
#define LEAST_REST 0.05
#define ALIKE 0.6

struct rank_load {
    uint32_t rank;
    double work, net; /* its main thread's time outside MPI; and without what the machine took */
};

struct late_search {
    struct tf_findings *found;
    const struct tf_profile *profile;
    const struct tf_waiting *waiting;
    double least;
    TF_ARRAY(struct rank_load) loads; /* the busiest first */
    size_t busy;                      /* how many of them are about as busy as the first */
    double mean_work, mean;
    double staying, gain; /* what the busiest has beyond the mean; and on the machine as it was */
    /* By function, from the fields of struct tf_traced_path. */
    struct tf_excess beyond, critical, caused, indirect, late, meanwhile;
    double moving, all_late, all_meanwhile;
};

static int by_falling_load(const void *left, const void *right)
{
    const struct rank_load *a = left, *b = right;
    TF_ORDER_BY(b->net, a->net);
    TF_ORDER_BY(a->rank, b->rank);
    return 0;
}

static void weigh_ranks(struct late_search *search)
{
    const struct tf_profile *profile = search->profile;
    double ranks = (double)tf_ranks_present(profile);
    TF_EACH (rank, profile->ranks) {
        if (rank->missing)
            continue;
        struct tf_rank_time time = tf_time_of_rank(rank);
        double work = tf_sum_of(time.main) - time.main[TF_ACTIVITY_MPI];
        double net = fmax(0, work - tf_taken_from(rank).useful);
        *TF_APPEND(search->loads) =
            (struct rank_load){(uint32_t)(rank - profile->ranks.at), work, net};
        search->mean += net / ranks;
        search->mean_work += work / ranks;
    }
    tf_sort(search->loads.at, search->loads.count, sizeof *search->loads.at, by_falling_load);
    search->loads.at = tf_need(search->loads.at); /* there are two or more */
    const struct rank_load *first = search->loads.at;
    search->staying = fmax(0, fmin(first->net - search->mean, first->work - search->mean_work));
    search->gain = fmin(search->staying * search->mean_work / fmax(1, search->mean),
                        first->work - search->mean_work);
    TF_EACH (load, search->loads)
        search->busy += load->net - search->mean >= BUSY_SHARE * (first->net - search->mean);
}

static struct tf_excess by_function(const struct late_search *search, size_t field, size_t less)
{
    const struct tf_waiting *waiting = search->waiting;
    size_t count = waiting->tree.paths.count;
    double *times = tf_allocate(count, sizeof *times),
           *variances = tf_allocate(count, sizeof *times);
    for (size_t i = 0; i < count; i++) {
        const char *fields = (const char *)&waiting->times[i];
        if (!tf_is_work_path(search->profile, &waiting->tree.paths.at[i]))
            continue;
        times[i] = *(const double *)(fields + field) -
                   (less == field ? 0 : *(const double *)(fields + less));
        variances[i] = waiting->times[i].variance;
    }
    struct tf_excess excess = tf_excess_new(search->profile);
    tf_excess_add(&excess, &waiting->tree, times, variances);
    free(times);
    free(variances);
    return excess;
}

#define BY_FUNCTION(field, less)                                                                   \
    by_function(search, offsetof(struct tf_traced_path, field),                                    \
                offsetof(struct tf_traced_path, less))

static void read_paths(struct late_search *search)
{
    const struct tf_waiting *waiting = search->waiting;
    search->beyond = BY_FUNCTION(critical, mean);
    search->critical = BY_FUNCTION(critical, critical);
    search->caused = BY_FUNCTION(caused, caused);
    search->indirect = BY_FUNCTION(indirect, indirect);
    search->late = BY_FUNCTION(late, late);
    search->meanwhile = BY_FUNCTION(meanwhile, meanwhile);
    for (size_t i = 0; i < waiting->tree.paths.count; i++) {
        const struct tf_traced_path *times = &waiting->times[i];
        if (!tf_is_work_path(search->profile, &waiting->tree.paths.at[i]))
            continue;
        search->moving += times->critical - times->mean;
        search->all_late += times->late;
        search->all_meanwhile += times->meanwhile;
    }
    search->moving = fmin(search->moving, tf_mpi_waiting(&waiting->lost.job));
}

/* That of its costliest path; or the costliest of all, of `rank` if that is given; or null. */
static const struct tf_delay *delay_of(const struct late_search *search, uint32_t function,
                                       uint32_t rank)
{
    const struct tf_waiting *waiting = search->waiting;
    const struct tf_delay *best = NULL;
    double most = 0;
    for (uint32_t i = 0; i < waiting->tree.paths.count; i++) {
        const struct tf_traced_path *times = &waiting->times[i];
        if (times->caused > most && tf_is_beneath(&waiting->tree, i, function))
            most = times->caused, best = &waiting->delays.list.at[times->delay];
    }
    if (best && (rank == TF_NONE || best->rank == rank))
        return best;
    best = NULL;
    TF_EACH (delay, waiting->delays.list)
        if ((rank == TF_NONE || delay->rank == rank) &&
            (!best || delay->direct + delay->indirect > best->direct + best->indirect))
            best = delay;
    return best;
}

static enum tf_wait_kind usual_wait(const struct tf_spent *spent)
{
    const double *waits = &spent->on[TF_SPENT_LATE_SENDER];
    enum tf_wait_kind kind = TF_WAIT_COLLECTIVE;
    for (unsigned i = 0; i < TF_WAIT_KIND_N; i++)
        kind = waits[i] > waits[kind] ? i : kind;
    return kind;
}

static double indirect_share(const struct late_search *search, struct tf_blamed suspect)
{
    double caused = tf_excess_of(&search->caused, suspect);
    return caused > 0 ? tf_excess_of(&search->indirect, suspect) / caused : 0;
}

static int by_number(const void *left, const void *right)
{
    TF_ORDER_BY(*(const uint32_t *)left, *(const uint32_t *)right);
    return 0;
}

static struct tf_phrase name_ranks(const struct tf_profile *profile,
                                   const struct tf_finding *finding)
{
    size_t count = finding->ranks.count;
    if (count == 1)
        return tf_rank_phrase(profile, finding->ranks.at[0]);
    uint32_t *ranks = tf_allocate(count, sizeof *ranks);
    memcpy(ranks, finding->ranks.at, count * sizeof *ranks);
    tf_sort(ranks, count, sizeof *ranks, by_number);
    struct tf_phrase list = tf_list_ranks(ranks, count);
    free(ranks);
    return list;
}

static const char *name_of(const struct late_search *search, struct tf_blamed suspect)
{
    return suspect.function == TF_NONE ? "code that is not known"
                                       : tf_function_label(search->profile, suspect.function);
}

static struct tf_finding *add(const struct late_search *search, enum tf_finding_kind kind,
                              struct tf_blamed suspect, const struct tf_delay *delay)
{
    struct tf_finding *finding = tf_add_finding(search->found, search->profile, kind);
    finding->function = suspect.function;
    finding->cost = suspect.time;
    if (!delay)
        return finding;
    const struct tf_wait *wait = &delay->example;
    finding->waits_in = delay->call;
    finding->cause =
        (struct tf_spot){wait->culprit, 0, (double)delay->example_since, (double)wait->to};
    finding->wait = (struct tf_spot){wait->victim, 0, (double)wait->from, (double)wait->to};
    return finding;
}

/* "Others wait for it in MPI_Recv, 40 % of that through ranks that it holds up." */
static struct tf_phrase describe_waits(const struct late_search *search, struct tf_blamed suspect,
                                       const struct tf_finding *finding)
{
    double indirect = indirect_share(search, suspect);
    if (finding->waits_in == TF_NONE)
        return tf_phrase("%s", "");
    return tf_phrase(
        "Others wait in %s%s.", tf_function_label(search->profile, finding->waits_in),
        indirect < TRAVELLING_SHARE
            ? ""
            : tf_phrase("; %.0f %% of that travels through other ranks", 100 * indirect).text);
}

static char *advice_for(enum tf_finding_kind kind, struct tf_blamed suspect, bool stays)
{
    if (suspect.function == TF_NONE)
        return tf_copy_text("To see the function, rebuild with 'tracefit cc' or set "
                            "TRACEFIT_SAMPLE_PERIOD=1ms.");
    if (stays)
        return tf_copy_text("Move some of this work to the other ranks, or make it faster.");
    if (kind == TF_FINDING_LATE_SENDER)
        return tf_copy_text("Send before this work, share it out, or let receivers do other work "
                            "meanwhile (MPI_Irecv).");
    if (kind == TF_FINDING_LATE_RECEIVER)
        return tf_copy_text(
            "Receive before this work, or let senders go on meanwhile (MPI_Isend).");
    if (kind == TF_FINDING_SERIALISATION)
        return tf_copy_text("Let the ranks do this at the same time, or pass on smaller pieces "
                            "sooner.");
    return tf_copy_text("Balance each step, as by smaller and scattered pieces of work, or "
                        "synchronise less often.");
}

static enum tf_finding_kind kind_of_wait(enum tf_wait_kind kind)
{
    return kind == TF_WAIT_LATE_SENDER     ? TF_FINDING_LATE_SENDER
           : kind == TF_WAIT_LATE_RECEIVER ? TF_FINDING_LATE_RECEIVER
                                           : TF_FINDING_IMBALANCE;
}

static char *headline_of_late(const struct late_search *search, const struct tf_finding *finding,
                              struct tf_blamed suspect)
{
    bool sends = finding->kind == TF_FINDING_LATE_SENDER, one = finding->ranks.count == 1;
    return tf_format("Late %s: %s run%s %s before %s.", sends ? "sender" : "receiver",
                     name_ranks(search->profile, finding).text, one ? "s" : "",
                     name_of(search, suspect), sends ? "sending" : "receiving");
}

/* "60 % longer than", "3.2x as long as" */
static struct tf_phrase longer_than(double factor)
{
    return factor < 2 ? tf_phrase("%.0f %% longer than", 100 * (factor - 1))
                      : tf_phrase("%.1fx as long as", factor);
}

/* A function's time on a busy rank, and on another. */
struct uneven_time {
    double there, elsewhere;
};

/* Whether the rest of a busy rank's work is longer by about the same factor. */
static bool is_all_alike(const struct late_search *search, struct uneven_time time)
{
    double busy = 0, others = 0;
    for (size_t i = 0; i < search->loads.count; i++)
        *(i < search->busy ? &busy : &others) += search->loads.at[i].net;
    busy /= (double)search->busy;
    others /= fmax(1, (double)(search->loads.count - search->busy));
    double rest = busy - time.there, rest_elsewhere = fmax(1, others - time.elsewhere);
    return time.elsewhere > ONLY_SHARE * time.there && rest >= LEAST_REST * busy &&
           log(rest / rest_elsewhere) >= ALIKE * log(time.there / time.elsewhere);
}

static void describe_staying(const struct late_search *search, struct tf_finding *finding,
                             struct tf_blamed suspect, struct uneven_time time)
{
    const struct tf_profile *profile = search->profile;
    const struct tf_lost_time *lost = &search->waiting->lost;
    bool is_known = suspect.function != TF_NONE, several = search->busy > 1;
    const char *mark = is_known && profile->functions.at[suspect.function].estimated ? "~" : "";
    finding->headline =
        finding->kind != TF_FINDING_IMBALANCE
            ? headline_of_late(search, finding, suspect)
            : tf_format("Load imbalance: %s %s %s the mean%s%s.", name_ranks(profile, finding).text,
                        several ? "work up to" : "works",
                        longer_than(search->loads.at->net / fmax(1, search->mean)).text,
                        is_known ? ", in " : "", is_known ? name_of(search, suspect) : "");
    struct tf_phrase times =
        tf_phrase("It takes %s%s there and %s%s elsewhere. ", mark, tf_time(time.there).text, mark,
                  tf_time(time.elsewhere).text);
    finding->detail = tf_format("%s%s", is_known ? times.text : "",
                                describe_waits(search, suspect, finding).text);
    finding->evidence = tf_format(
        "each rank's total time outside MPI%s.",
        lost->job.on[TF_SPENT_MACHINE] >= 0.01 * lost->elapsed ? ", less its waits for a CPU" : "");
}

/* Gives whether that covers all of the imbalance. */
static bool add_staying(const struct late_search *search, struct tf_blamed suspect,
                        struct uneven_time time)
{
    const struct tf_delay *delay = delay_of(search, suspect.function, search->loads.at->rank);
    enum tf_finding_kind kind = TF_FINDING_IMBALANCE;
    if (time.elsewhere < ONLY_SHARE * time.there &&
        indirect_share(search, suspect) < TRAVELLING_SHARE)
        kind = kind_of_wait(delay ? delay->kind : usual_wait(&search->waiting->lost.job));
    struct tf_finding *finding = add(search, kind, suspect, delay);
    for (size_t i = 0; i < search->busy; i++)
        *TF_APPEND(finding->ranks) = search->loads.at[i].rank;
    describe_staying(search, finding, suspect, time);
    if (!is_all_alike(search, time)) {
        finding->advice = advice_for(kind, suspect, true);
        return false;
    }
    finding->cost = search->gain;
    finding->advice = tf_copy_text(
        "Its other functions take longer too: give it less data, unless its CPU is slower.");
    return true;
}

static void find_staying(const struct late_search *search)
{
    const struct tf_profile *profile = search->profile;
    struct tf_excess excess = tf_excess_new(profile), there = tf_excess_new(profile);
    double ranks = (double)search->loads.count, busy = (double)search->busy, total = 0;
    for (size_t i = 0; i < search->loads.count; i++) {
        const struct rank_load *load = &search->loads.at[i];
        double scale = load->net / fmax(1, load->work), share = i < search->busy ? 1 / busy : 0;
        tf_excess_add_work(&excess, &profile->ranks.at[load->rank], scale * (share - 1 / ranks));
        if (share > 0)
            tf_excess_add_work(&there, &profile->ranks.at[load->rank], scale * share);
        total += share * (load->net - search->mean);
    }
    struct tf_blamed suspects[TF_MOST_SUSPECTS];
    for (unsigned i = 0, count = tf_find_suspects(&excess, total, suspects); i < count; i++) {
        double time = tf_excess_of(&there, suspects[i]);
        double less = tf_excess_of(&excess, suspects[i]) * ranks / fmax(1, ranks - busy);
        suspects[i].time *= search->gain / total;
        if ((i == 0 || suspects[i].time >= search->least) &&
            add_staying(search, suspects[i], (struct uneven_time){time, fmax(0, time - less)}))
            break;
    }
    tf_excess_free(&excess);
    tf_excess_free(&there);
}

/* Those that run the function; the first is that of `delay`. */
static void list_runners(const struct late_search *search, struct tf_blamed suspect,
                         const struct tf_delay *delay, struct tf_finding *finding)
{
    const struct tf_profile *profile = search->profile;
    double *times = tf_allocate(profile->ranks.count, sizeof *times), most = 0;
    TF_EACH (load, search->loads) {
        const struct tf_profile_rank *rank = &profile->ranks.at[load->rank];
        for (size_t i = 0; rank->threads.count && i < rank->threads.at->paths.count; i++)
            if (rank->threads.at->paths.at[i].function == suspect.function)
                times[load->rank] += (double)rank->threads.at->paths.at[i].inclusive;
        most = fmax(most, times[load->rank]);
    }
    if (delay && times[delay->rank] >= RUNS_SHARE * most)
        *TF_APPEND(finding->ranks) = delay->rank;
    TF_EACH (load, search->loads)
        if (times[load->rank] >= RUNS_SHARE * most && (!delay || load->rank != delay->rank))
            *TF_APPEND(finding->ranks) = load->rank;
    free(times);
}

/* If those who wait have run the function too, it has taken longer on the late rank. If not, the
 * order is at fault. */
static enum tf_finding_kind kind_of_moving(const struct late_search *search,
                                           struct tf_blamed suspect, const struct tf_delay *delay,
                                           size_t runners)
{
    double critical = tf_excess_of(&search->critical, suspect);
    double everywhere =
        (critical - tf_excess_of(&search->beyond, suspect)) * (double)search->loads.count;
    bool is_longer = tf_excess_of(&search->meanwhile, suspect) >
                         RUNS_SHARE * tf_excess_of(&search->late, suspect) &&
                     critical < ALONE_SHARE * everywhere;
    if (!delay || is_longer || suspect.function == TF_NONE)
        return TF_FINDING_IMBALANCE;
    if (delay->kind == TF_WAIT_LATE_RECEIVER || 2 * runners <= search->loads.count)
        return kind_of_wait(delay->kind);
    return delay->kind == TF_WAIT_COLLECTIVE &&
                   search->all_meanwhile >= IDLE_SHARE * search->all_late
               ? TF_FINDING_IMBALANCE
               : TF_FINDING_SERIALISATION;
}

static void add_moving(const struct late_search *search, struct tf_blamed suspect)
{
    const struct tf_delay *delay = delay_of(search, suspect.function, TF_NONE);
    struct tf_finding *finding = add(search, TF_FINDING_IMBALANCE, suspect, delay);
    list_runners(search, suspect, delay, finding);
    finding->kind = kind_of_moving(search, suspect, delay, finding->ranks.count);
    bool moves = 2 * finding->ranks.count > search->loads.count;
    if (finding->kind == TF_FINDING_SERIALISATION)
        finding->headline =
            tf_format("Ranks take turns: they run %s one after another.", name_of(search, suspect));
    else if (finding->kind != TF_FINDING_IMBALANCE)
        finding->headline = headline_of_late(search, finding, suspect);
    else if (moves)
        finding->headline =
            tf_format("Moving imbalance: now one rank and now another takes longer in %s.",
                      name_of(search, suspect));
    else
        finding->headline =
            tf_format("Load imbalance in a part of each step: only %s run%s %s.",
                      name_ranks(search->profile, finding).text,
                      finding->ranks.count > 1 ? "" : "s", name_of(search, suspect));
    double critical = tf_excess_of(&search->critical, suspect);
    struct tf_phrase times = {""};
    if (suspect.function != TF_NONE)
        times = tf_phrase("It takes ~%s of the critical path, and ~%s of the mean rank. ",
                          tf_time(critical).text,
                          tf_time(fmax(0, critical - tf_excess_of(&search->beyond, suspect))).text);
    finding->detail = tf_format("%s%s", times.text, describe_waits(search, suspect, finding).text);
    finding->advice = advice_for(finding->kind, suspect, false);
    finding->evidence =
        tf_format("the critical path through %s.", tf_describe_traced(search->waiting).text);
}

static bool is_named(const struct tf_findings *found, size_t first, uint32_t function)
{
    for (size_t i = first; i < found->findings.count; i++)
        if (found->findings.at[i].function == function)
            return true;
    return false;
}

/* The findings from `first` on have explained `explained`. A rank that waits for a CPU is late too,
 * and the more likely in a function the longer that takes. */
static void find_moving(struct late_search *search, size_t first, double explained)
{
    const struct tf_spent *job = &search->waiting->lost.job;
    double rest = search->moving - explained, noise = tf_machine_delay(search->profile, true);
    if (rest < search->least)
        return;
    struct tf_blamed suspects[TF_MOST_SUSPECTS];
    unsigned count = tf_find_suspects(&search->beyond, search->moving, suspects);
    for (unsigned i = 0; i < count; i++) {
        struct tf_blamed suspect = suspects[i];
        double mean =
            tf_excess_of(&search->critical, suspect) - tf_excess_of(&search->beyond, suspect);
        double share = suspect.function == TF_NONE ? 1 : fmin(1, mean / fmax(1, search->mean_work));
        suspect.time = fmin(suspect.time, rest);
        bool is_clear = suspect.time - share * noise >= search->least ||
                        (search->found->findings.count == first && rest - noise >= search->least);
        suspect.time -= share * fmin(noise, job->on[TF_SPENT_MACHINE]);
        if (is_clear && suspect.time > 0 && !is_named(search->found, first, suspect.function))
            add_moving(search, suspect);
    }
}

void tf_find_late_ranks(struct tf_findings *found, const struct tf_profile *profile)
{
    struct late_search search = {found, profile, &found->waiting,
                                 .least = tf_least_gain(&found->waiting.lost)};
    if (tf_ranks_present(profile) < 2)
        return;
    weigh_ranks(&search);
    read_paths(&search);
    size_t first = found->findings.count;
    bool stays = search.staying >= search.least;
    if (!stays || search.staying < STAYING_SHARE * search.moving)
        find_moving(&search, first, 0);
    if (stays && found->findings.count == first) {
        find_staying(&search);
        find_moving(&search, first, search.staying);
    }
    struct tf_excess *all[] = {&search.beyond,   &search.critical, &search.caused,
                               &search.indirect, &search.late,     &search.meanwhile};
    for (size_t i = 0; i < sizeof all / sizeof *all; i++)
        tf_excess_free(all[i]);
    free(search.loads.at);
}
