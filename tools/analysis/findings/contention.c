/* Locks that threads wait for, and what runs while they are held. OpenMP's waits are calls, and so
 * exact. Those for other locks, and the holders, are what the monitor thread saw: see
 * image/locks.h.
 */
#include <math.h>
#include <stdlib.h>

#include "analysis/constructs.h"
#include "analysis/findings/blame.h"
#include "analysis/findings/thread_searches.h"
#include "settings/text.h"

#define LEAST_SIGHTINGS 8
/* Of the waits in one function: if so many have a known holder, that stands for the others too. */
#define KNOWN_SHARE 0.25

#define SLOW_ADVICE                                                                                \
    "Do that work outside the lock, or give each thread a lock or a copy of its own."
#define BRIEF_ADVICE                                                                               \
    "Take it less often: gather results in each thread, or use atomics or reduction."

static bool is_standard_cxx(const struct tf_profile_function *function)
{
    const char *symbol = function->mangled;
    return tf_starts_with(symbol, "_ZNSt") || tf_starts_with(symbol, "_ZNKSt") ||
           tf_starts_with(symbol, "_ZSt") || tf_starts_with(symbol, "_ZN9__gnu_cxx") ||
           strstr(function->name, "__gthread_") || strstr(function->name, "__glibcxx_");
}

/* A place without its innermost calls of the C++ library, unless it has nothing else. */
struct lock_place {
    const uint32_t *at;
    size_t count;
};

static struct lock_place users_part(const struct tf_profile *profile, const uint32_t *functions)
{
    size_t count = 0, first = 0;
    while (count < TF_LOCK_DEPTH && functions[count] != TF_NONE)
        count++;
    while (first < count && is_standard_cxx(&profile->functions.at[functions[first]]))
        first++;
    return first < count ? (struct lock_place){functions + first, count - first}
                         : (struct lock_place){functions, count};
}

static uint32_t waiter_of(const struct tf_profile *profile,
                          const struct tf_profile_contention *entry)
{
    return *users_part(profile, entry->waiter).at;
}

/* Hooks put a thread that runs a throttled function in its caller. */
static bool tells_holder(const struct tf_profile *profile,
                         const struct tf_profile_contention *entry)
{
    struct lock_place waiter = users_part(profile, entry->waiter);
    if (entry->holder[0] == TF_NONE)
        return false;
    for (size_t i = 1; i < waiter.count && profile->functions.at[waiter.at[i - 1]].throttled; i++)
        if (waiter.at[i] == entry->holder[0])
            return false;
    return true;
}

struct lock_holder {
    struct lock_place place;
    bool was_seen; /* or else it is the waiter's: those take the lock there too */
};

static struct lock_holder holder_of(const struct tf_profile *profile,
                                    const struct tf_profile_rank *rank,
                                    const struct tf_profile_contention *entry)
{
    const struct tf_profile_contention *heaviest = NULL;
    double all = 0, known = 0;
    if (tells_holder(profile, entry))
        return (struct lock_holder){users_part(profile, entry->holder), true};
    TF_EACH (other, rank->contentions) {
        if (other->kind != entry->kind || waiter_of(profile, other) != waiter_of(profile, entry))
            continue;
        all += other->wait;
        if (!tells_holder(profile, other))
            continue;
        known += other->wait;
        heaviest = heaviest && heaviest->wait >= other->wait ? heaviest : other;
    }
    return heaviest && known >= KNOWN_SHARE * all
               ? (struct lock_holder){users_part(profile, heaviest->holder), true}
               : (struct lock_holder){users_part(profile, entry->waiter), false};
}

static bool first_time_in(struct lock_place place, size_t depth)
{
    for (size_t i = 0; i < depth; i++)
        if (place.at[i] == place.at[depth])
            return false;
    return true;
}

/* Returns how much it has added. */
static double add_holders(struct tf_excess *excess, const struct tf_profile_rank *rank,
                          bool of_openmp)
{
    double sum = 0;
    TF_EACH (entry, rank->contentions) {
        if ((entry->kind == TF_LOCK_OPENMP) != of_openmp)
            continue;
        struct lock_place place = holder_of(excess->profile, rank, entry).place;
        for (size_t i = 0; i < place.count; i++) {
            excess->own[place.at[i]] += i ? 0 : entry->delay;
            excess->within[place.at[i]] += first_time_in(place, i) ? entry->delay : 0;
        }
        sum += entry->delay;
    }
    return sum;
}

static bool is_suspect(struct lock_place place, struct tf_blamed suspect)
{
    for (size_t i = 0; i < place.count && (i == 0 || suspect.with_callees); i++)
        if (place.at[i] == suspect.function)
            return true;
    return suspect.function == TF_NONE;
}

/* What was seen of the waits for one suspect. */
struct lock_sightings {
    const struct tf_profile_contention *heaviest;
    double count, wait, seen_holding, brief;
    double from, to;
    bool have_ended;
};

/* A look does not count the threads that have had the lock and now wait for the others at a
 * barrier. In an OpenMP team that time is known. Gives a factor for each rank's delays, to be
 * freed. */
static double *with_barriers(const struct tf_thread_search *search)
{
    const struct tf_profile *profile = search->profile;
    double *factors = tf_allocate(profile->ranks.count, sizeof *factors);
    TF_EACH (team, search->teams)
        factors[team->rank] = fmax(factors[team->rank], team->to_blocking);
    TF_EACH (rank, profile->ranks) {
        double delay = 0, *factor = &factors[rank - profile->ranks.at];
        TF_EACH (entry, rank->contentions)
            delay += entry->kind == TF_LOCK_OPENMP ? 0 : entry->delay;
        *factor = fmax(1, *factor / fmax(1, delay));
    }
    return factors;
}

/* Also sets the losses. */
static struct lock_sightings sightings_of(struct tf_thread_search *search, struct tf_blamed suspect)
{
    struct lock_sightings seen = {.from = INFINITY};
    tf_clear_losses(search);
    TF_EACH (rank, search->profile->ranks)
        TF_EACH (entry, rank->contentions) {
            struct lock_holder holder = holder_of(search->profile, rank, entry);
            if (entry->kind == TF_LOCK_OPENMP || !is_suspect(holder.place, suspect))
                continue;
            search->losses[rank - search->profile->ranks.at] += entry->delay;
            if (!seen.heaviest || entry->wait > seen.heaviest->wait)
                seen.heaviest = entry;
            seen.count += entry->sightings;
            seen.wait += entry->wait;
            seen.seen_holding += holder.was_seen ? entry->wait : 0;
            seen.brief += entry->is_brief || entry->holder[0] != TF_NONE ? entry->wait : 0;
            seen.from = fmin(seen.from, entry->from);
            seen.to = fmax(seen.to, entry->to);
            seen.have_ended |= entry->has_ended;
        }
    double *factors = with_barriers(search);
    for (size_t rank = 0; rank < search->profile->ranks.count; rank++)
        search->losses[rank] *= factors[rank];
    free(factors);
    return seen;
}

static const char *label_or(const struct tf_profile *profile, uint32_t function, const char *none)
{
    return function == TF_NONE ? none : tf_function_label(profile, function);
}

/* `wait` is summed over the threads of the finding's ranks. */
static void describe(const struct tf_thread_search *search, struct tf_finding *finding,
                     const char *lock, bool holds, double wait)
{
    const struct tf_profile *profile = search->profile;
    finding->headline = tf_format(holds ? "Lock contention, %s: %s runs while %s is held."
                                        : "Lock contention, %s: threads in %s compete for %s.",
                                  tf_thread_finding_ranks(profile, finding).text,
                                  label_or(profile, finding->function, "various code"), lock);
    finding->detail = tf_format("On average %.1f threads of a rank wait for it, in %s.",
                                wait / (double)finding->ranks.count / search->elapsed,
                                label_or(profile, finding->waits_in, "code that is not known"));
}

/* A thread that waits for ever is parked or stuck, and would not have gone on sooner. */
static void add_pthread_finding(struct tf_thread_search *search, struct tf_blamed suspect)
{
    static const char *const locks[TF_LOCK_KIND_N] = {[TF_LOCK_MUTEX] = "a mutex",
                                                      [TF_LOCK_RWLOCK] = "a rwlock",
                                                      [TF_LOCK_LIBC] = "a lock of the C library"};
    struct lock_sightings seen = sightings_of(search, suspect);
    double gain = tf_gain_without_losses(search);
    if (!seen.heaviest || gain < search->least_gain || seen.count < LEAST_SIGHTINGS ||
        !seen.have_ended)
        return;
    struct tf_finding *finding = tf_add_thread_finding(
        search, TF_FINDING_LOCK, suspect.function, waiter_of(search->profile, seen.heaviest), gain);
    bool holds = seen.seen_holding > seen.wait / 2, is_brief = seen.brief > seen.wait / 2;
    finding->from = seen.from;
    finding->to = seen.to;
    describe(search, finding, locks[seen.heaviest->kind], holds, seen.wait);
    finding->evidence = tf_format("an estimate from %s of blocked threads%s.",
                                  tf_plural((uint64_t)seen.count, "sample").text,
                                  holds      ? " and of the lock's owner"
                                  : is_brief ? ". The lock is held only briefly each time"
                                             : ". The lock did not tell who has it");
    finding->advice = tf_copy_text(seen.heaviest->kind == TF_LOCK_LIBC
                                       ? "Call malloc, rand or stdio less often there, or use "
                                         "forms with a state for each thread."
                                   : is_brief && !holds ? BRIEF_ADVICE
                                                        : SLOW_ADVICE);
}

static void find_pthread_locks(struct tf_thread_search *search)
{
    struct tf_excess excess = tf_excess_new(search->profile);
    struct tf_blamed suspects[TF_MOST_SUSPECTS];
    double total = 0;
    TF_EACH (rank, search->profile->ranks)
        total += add_holders(&excess, rank, false);
    unsigned count = total > 0 ? tf_find_suspects(&excess, total, suspects) : 0;
    tf_excess_free(&excess);
    for (unsigned i = 0; i < count; i++)
        add_pthread_finding(search, suspects[i]);
}

static double add_role(struct tf_excess *excess, struct tf_region_teams teams,
                       enum tf_team_role role)
{
    double sum = 0;
    TF_EACH (team, teams)
        TF_EACH (thread, excess->profile->ranks.at[team->rank].threads)
            sum += tf_excess_add_roles(excess, thread, team->region, TF_ROLE_BIT(role), 1);
    return sum;
}

/* Returns 0, and adds nothing, if they were seldom seen. */
static double add_openmp_holders(struct tf_excess *excess, struct tf_region_teams teams)
{
    double sum = 0, known = 0;
    TF_EACH (team, teams)
        TF_EACH (entry, excess->profile->ranks.at[team->rank].contentions)
            if (entry->kind == TF_LOCK_OPENMP) {
                sum += entry->delay;
                known += tells_holder(excess->profile, entry) ? entry->delay : 0;
            }
    if (known < KNOWN_SHARE * sum)
        return 0;
    TF_EACH (team, teams)
        add_holders(excess, &excess->profile->ranks.at[team->rank], true);
    return sum;
}

static void add_openmp_finding(struct tf_thread_search *search, struct tf_region_teams teams,
                               double gain)
{
    const struct tf_profile *profile = search->profile;
    uint32_t wait = tf_main_wait(profile, tf_worst_team(search, teams), TF_LOCK_WAIT);
    const struct tf_profile_function *construct = &profile->functions.at[wait];
    bool is_ordered = tf_construct_says(construct, "ordered");
    bool has_body = tf_is_of_section(construct);
    struct tf_excess excess = tf_excess_new(profile);
    struct tf_blamed suspects[TF_MOST_SUSPECTS];
    double total = has_body ? add_role(&excess, teams, TF_EXCLUSIVE_WORK)
                   : tf_construct_says(construct, "lock") ? add_openmp_holders(&excess, teams)
                                                          : 0;
    bool holds = total > 0;
    tf_find_suspects(&excess, holds ? total : add_role(&excess, teams, TF_LOCK_WAIT), suspects);
    tf_excess_free(&excess);
    struct tf_finding *finding =
        tf_add_thread_finding(search, TF_FINDING_LOCK, suspects->function, wait, gain);
    double waited = 0;
    TF_EACH (team, teams)
        waited += team->on[TF_LOCK_WAIT];
    describe(search, finding,
             is_ordered ? "an ordered section"
             : has_body ? "a critical section"
                        : "an OpenMP lock",
             holds, waited);
    finding->evidence = tf_format("the time in those waits and in the barriers after them%s.",
                                  holds && !has_body ? ", and samples of the lock's owner" : "");
    finding->advice = tf_copy_text(
        has_body ? "Move that work out of the section, or keep a copy for each thread, as "
                   "reduction does."
                 : SLOW_ADVICE);
}

void tf_find_contended_locks(struct tf_thread_search *search)
{
    find_pthread_locks(search);
    for (struct tf_region_teams teams = {0}; tf_next_region(search, &teams);) {
        TF_EACH (team, teams)
            search->losses[team->rank] = team->to_locks;
        double gain = tf_gain_without_losses(search);
        if (gain >= search->least_gain)
            add_openmp_finding(search, teams, gain);
    }
}
