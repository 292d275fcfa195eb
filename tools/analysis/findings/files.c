/* Time in files, by the function of the user's that spends it. That in MPI_File_* is measured, and
 * that in the C library is estimated by looks from outside: see image/machine.h.
 *
 * The job gains only as far as the ranks that spend it are the busiest. */
#include <math.h>
#include <stdlib.h>

#include "analysis/findings/detector.h"
#include "analysis/findings/sites.h"
#include "analysis/machine.h"
#include "read/profile/rated.h"

#define MOST_FINDINGS 3U
#define LEAST_NS 100e6
#define LEAST_SHARE 0.1
#define LEAST_LASTING_SHARE 0.05
/* MPI loads its parts for I/O as it opens the first file, which may take this long. */
#define SET_UP_NS 0.5e9
/* Calls that move less spend most of their time on being calls. */
#define SMALL_BYTES 16384.0
#define MANY_CALLS 1000.0

/* What the timeline has of a function. */
struct kept_calls {
    double bytes, counted;
    struct tf_spot longest;
};

struct file_search {
    const struct tf_archive *archive;
    const struct tf_profile *profile;
    struct kept_calls *kept; /* by function */
};

/* One path's or site's time on one rank. */
struct io_use {
    uint32_t owner, rank;
    double time;
    uint32_t call; /* of MPI, or TF_NONE */
    double calls;
    const struct tf_profile_site *site; /* or null */
};

typedef TF_ARRAY(struct io_use) io_uses;

/* All uses of one owner. */
struct file_owner {
    const struct io_use *first, *end;
    double gain;
};

static void *start(struct tf_archive *archive, const struct tf_profile *profile)
{
    struct file_search *search = tf_allocate(1, sizeof *search);
    *search = (struct file_search){archive, profile,
                                   tf_allocate(profile->functions.count, sizeof *search->kept)};
    return search;
}

static void count_bytes(const struct tf_archive *archive, const OTF2_AttributeList *attributes,
                        struct kept_calls *kept)
{
    for (uint32_t i = 0; i < OTF2_AttributeList_GetNumberOfElements(attributes); i++) {
        OTF2_AttributeRef id;
        OTF2_Type type;
        OTF2_AttributeValue value;
        OTF2_AttributeList_GetAttributeByIndex(attributes, i, &id, &type, &value);
        uint32_t index = tf_archive_index(archive, TF_DEF_ATTRIBUTE, id);
        if (index < archive->attributes.count && type == OTF2_TYPE_UINT64 &&
            strcmp(archive->attributes.at[index], "bytes") == 0) {
            kept->bytes += (double)value.uint64;
            kept->counted++;
        }
    }
}

static void on_event(void *state, const struct tf_event *event)
{
    const struct file_search *search = state;
    const struct tf_profile *profile = search->profile;
    if (event->ref >= profile->functions.count)
        return;
    struct kept_calls *kept = &search->kept[event->ref];
    if (event->attributes && tf_is_mpi_file_call(&profile->functions.at[event->ref]))
        count_bytes(search->archive, event->attributes, kept);
    if (event->kind != TF_EVENT_LEAVE || !event->depth)
        return;
    uint64_t from = tf_archive_since(search->archive, event->calls[event->depth - 1].start);
    uint64_t to = tf_archive_since(search->archive, event->time);
    if ((double)(to - from) <= kept->longest.to - kept->longest.from || from < profile->part.from ||
        to > profile->part.to)
        return;
    const struct tf_archive_location *location = &search->archive->locations.at[event->location];
    kept->longest = (struct tf_spot){location->rank, location->thread, (double)from, (double)to};
}

static bool is_set_up(const char *name)
{
    return strstr(name, "_open") || strstr(name, "_close") || strstr(name, "_set_");
}

static bool is_collective(const char *name)
{
    return is_set_up(name) || strstr(name, "_all") || strstr(name, "_ordered") ||
           strstr(name, "_sync");
}

static void add_mpi_uses(io_uses *uses, const struct tf_profile *profile, uint32_t rank)
{
    const struct tf_profile_thread *thread = profile->ranks.at[rank].threads.at;
    TF_EACH (path, thread->paths) {
        const struct tf_profile_function *call = &profile->functions.at[path->function];
        if (!tf_is_mpi_file_call(call) ||
            (path->calls == 1 && (double)path->exclusive < SET_UP_NS && is_set_up(call->name)))
            continue;
        uint32_t above = path->parent;
        while (above != TF_NONE && !tf_is_users_function(profile, thread->paths.at[above].function))
            above = thread->paths.at[above].parent;
        *TF_APPEND(*uses) =
            (struct io_use){above == TF_NONE ? TF_NONE : thread->paths.at[above].function,
                            rank,
                            (double)path->exclusive,
                            path->function,
                            (double)path->calls,
                            NULL};
    }
}

/* The workers of a rank are in files side by side, and beside its main thread. */
static void add_site_uses(io_uses *uses, const struct tf_profile *profile, uint32_t index)
{
    const struct tf_profile_rank *rank = &profile->ranks.at[index];
    TF_EACH (site, rank->machine.sites)
        if (site->kind == TF_SITE_FILES || site->kind == TF_SITE_WORKERS_FILES)
            *TF_APPEND(*uses) =
                (struct io_use){tf_owner_of_site(profile, site),
                                index,
                                tf_site_time(profile, rank, site) /
                                    (site->kind == TF_SITE_FILES ? 1 : fmax(1, rank->workers)),
                                TF_NONE,
                                0,
                                site};
}

static int by_owner_and_call(const void *left, const void *right)
{
    const struct io_use *a = left, *b = right;
    TF_ORDER_BY(a->owner, b->owner);
    TF_ORDER_BY(a->call, b->call);
    TF_ORDER_BY(a->rank, b->rank);
    return 0;
}

/* A collective call also waits for the last rank to come, so it counts as long as on that one. */
static void leave_out_waiting(const struct tf_profile *profile, io_uses *uses)
{
    double *sums = tf_allocate(profile->ranks.count, sizeof *sums);
    for (size_t first = 0, end = 0; first < uses->count; first = end) {
        const struct io_use *head = &uses->at[first];
        for (; end < uses->count && uses->at[end].owner == head->owner &&
               uses->at[end].call == head->call;
             end++)
            sums[uses->at[end].rank] += uses->at[end].time;
        double least = INFINITY;
        for (size_t i = first; i < end; i++)
            least = fmin(least, sums[uses->at[i].rank]);
        bool waits = head->call != TF_NONE && is_collective(profile->functions.at[head->call].name);
        for (size_t i = first; waits && i < end; i++)
            uses->at[i].time *= least / fmax(1, sums[uses->at[i].rank]);
        for (size_t i = first; i < end; i++)
            sums[uses->at[i].rank] = 0;
    }
    free(sums);
}

/* By rank; to be freed. */
static double *times_of(const struct tf_profile *profile, struct file_owner owner)
{
    double *times = tf_allocate(2 * profile->ranks.count, sizeof *times);
    double *of_workers = times + profile->ranks.count;
    for (const struct io_use *use = owner.first; use < owner.end; use++)
        (use->site && use->site->kind == TF_SITE_WORKERS_FILES ? of_workers : times)[use->rank] +=
            use->time;
    for (size_t rank = 0; rank < profile->ranks.count; rank++)
        times[rank] = fmax(times[rank], of_workers[rank]);
    return times;
}

/* By rank, the time in which it waits for no other; to be freed. */
static double *busy_times(const struct tf_profile *profile, const io_uses *uses)
{
    double *busy = tf_allocate(profile->ranks.count, sizeof *busy);
    TF_EACH (use, *uses)
        busy[use->rank] += use->site ? 0 : use->time;
    TF_EACH (rank, profile->ranks) {
        const struct tf_profile_thread *own = rank->threads.at;
        if (own)
            busy[rank - profile->ranks.at] += tf_sum_of(own->rated) - own->rated[TF_ACTIVITY_MPI] +
                                              own->before[TF_ACTIVITY_USEFUL];
    }
    return busy;
}

static double gain_of(const struct tf_profile *profile, const double *busy, struct file_owner owner)
{
    double *times = times_of(profile, owner), gain = tf_gain_of(profile, busy, times);
    free(times);
    return gain;
}

static void describe_mpi(struct tf_finding *finding, const struct file_search *search,
                         const struct io_use *use)
{
    const char *name = search->profile->functions.at[use->call].name;
    const struct kept_calls *kept = &search->kept[use->call];
    double bytes = kept->bytes / fmax(1, kept->counted);
    bool is_small = bytes > 0 && bytes < SMALL_BYTES && use->calls >= MANY_CALLS;
    struct tf_phrase amount = tf_phrase(" of about %s each, %s in all", tf_size(bytes).text,
                                        tf_size(bytes * use->calls).text);
    finding->detail =
        tf_format("It makes %s to %s%s.",
                  tf_plural((uint64_t)use->calls, is_small ? "small call" : "call").text,
                  tf_short_name(name, 40).text, bytes > 0 ? amount.text : "");
    finding->evidence = tf_format("the measured time of the calls%s%s",
                                  is_collective(name) ? ", on the rank that waits least" : "",
                                  bytes > 0 ? "; the sizes of those in the timeline" : "");
    finding->advice = tf_copy_text(
        is_small && !is_collective(name) ? "Gather the pieces in memory, or describe them by a "
                                           "file view and use a collective call."
        : is_small ? "Gather the pieces in memory, and move them in few large calls."
        : is_set_up(name) || strstr(name, "_sync")
            ? "Keep the file open, and sync it less often."
            : "Move less or less often, overlap it by MPI_File_i*, or stripe the file more "
              "widely.");
    finding->cause = kept->longest;
}

static void describe_site(struct tf_finding *finding, const struct tf_profile *profile,
                          const struct tf_profile_site *site)
{
    const struct tf_profile_machine *machine = &profile->ranks.at[*finding->ranks.at].machine;
    double all = 0, bytes = machine->file_bytes / fmax(1, machine->file_calls);
    for (uint32_t i = 0; i < machine->slot_count; i++)
        all += site->slots[i];
    bool blocks = site->blocked > all / 2;
    bool is_small = bytes < SMALL_BYTES / 8 && machine->file_calls >= MANY_CALLS;
    bool is_text =
        strstr(site->call, "printf") || strstr(site->call, "scanf") || strpbrk(site->call, "<>");
    struct tf_phrase file = tf_short_name(site->file, sizeof(struct tf_site));
    struct tf_phrase moved =
        tf_phrase("; the process makes system calls of about %s each", tf_size(bytes).text);
    finding->detail = tf_format("It is mostly %s in %s%s%s%s.", blocks ? "blocked" : "on the CPU",
                                *site->call ? tf_short_name(site->call, 40).text : "the kernel",
                                *site->file ? ", on " : "", file.text, is_small ? moved.text : "");
    finding->evidence = tf_format("an estimate from %s at where the thread was",
                                  tf_plural(site->samples, "look").text);
    finding->advice =
        tf_copy_text(strstr(site->call, "sync") ? "Sync less often, or on a thread of its own."
                     : strcmp(site->file, "a pipe") == 0
                         ? "The other end is too slow: speed it up, move less, or "
                           "use a file."
                     : is_small ? "Gather the pieces in a buffer, and flush it less often."
                     : is_text && !blocks
                         ? "Converting numbers and text is slow: move less, or use a binary format."
                         : "Move less or less often, do it on a thread of its own, or use a faster "
                           "file system.");
    tf_list_site(finding, profile, site);
}

static void report(struct tf_findings *found, const struct file_search *search,
                   struct file_owner owner, uint32_t function)
{
    const struct tf_profile *profile = search->profile;
    struct tf_finding *finding = tf_add_finding(found, profile, TF_FINDING_IO);
    double *times = times_of(profile, owner);
    tf_rank_by(finding, profile, times, 0.5);
    uint32_t rank = *finding->ranks.at;
    struct io_use most = {0};
    for (const struct io_use *use = owner.first; use < owner.end; use++)
        if (use->rank == rank && use->time > most.time)
            most = *use;
    finding->function = function;
    finding->cost = owner.gain;
    struct tf_phrase others =
        tf_phrase(", and about as much on %s", tf_plural(finding->ranks.count - 1, "other").text);
    finding->headline =
        tf_format("Time in files: %s takes %s%s for I/O on %s%s.",
                  function == TF_NONE ? "the program" : tf_function_label(profile, function),
                  most.site ? "about " : "", tf_time(times[rank]).text,
                  tf_rank_phrase(profile, rank).text, finding->ranks.count > 1 ? others.text : "");
    if (most.site)
        describe_site(finding, profile, most.site);
    else
        describe_mpi(finding, search, &most);
    if (most.site && function != TF_NONE)
        finding->cause = search->kept[function].longest;
    if (finding->cause.rank >= profile->ranks.count || times[finding->cause.rank] <= 0)
        finding->cause = (struct tf_spot){0};
    free(times);
}

static int by_gain(const void *left, const void *right)
{
    const struct file_owner *a = left, *b = right;
    TF_ORDER_BY(b->gain, a->gain);
    TF_ORDER_BY(a->first, b->first);
    return 0;
}

static void judge(struct tf_findings *found, const struct file_search *search, const io_uses *uses)
{
    const struct tf_profile *profile = search->profile;
    double held = tf_time_held(profile), *busy = busy_times(profile, uses);
    double least =
        fmax(LEAST_NS, held * (held < TF_LASTING_NS ? LEAST_SHARE : LEAST_LASTING_SHARE));
    struct file_owner all = {uses->at, uses->at + uses->count, 0};
    TF_ARRAY(struct file_owner) owners = {0};
    for (struct file_owner owner = {all.first, all.first, 0}; owner.first < all.end;
         owner.first = owner.end) {
        while (owner.end < all.end && owner.end->owner == owner.first->owner)
            owner.end++;
        if ((owner.gain = gain_of(profile, busy, owner)) >= least)
            *TF_APPEND(owners) = owner;
    }
    tf_sort(owners.at, owners.count, sizeof *owners.at, by_gain);
    for (size_t i = 0; i < owners.count && i < MOST_FINDINGS; i++)
        report(found, search, owners.at[i], owners.at[i].first->owner);
    /* It is spread over many functions. */
    if (!owners.count && (all.gain = gain_of(profile, busy, all)) >= 2 * least)
        report(found, search, all, TF_NONE);
    free(owners.at);
    free(busy);
}

static void finish(void *state, const struct tf_profile *profile, struct tf_findings *found)
{
    struct file_search *search = state;
    io_uses uses = {0};
    for (uint32_t rank = 0; rank < profile->ranks.count; rank++)
        if (profile->ranks.at[rank].threads.count) {
            add_mpi_uses(&uses, profile, rank);
            add_site_uses(&uses, profile, rank);
        }
    tf_sort(uses.at, uses.count, sizeof *uses.at, by_owner_and_call);
    leave_out_waiting(profile, &uses);
    if (uses.count)
        judge(found, search, &uses);
    free(uses.at);
    free(search->kept);
    free(search);
}

const struct tf_detector tf_files_detector = {.event_kinds = TF_EVENT_BIT(TF_EVENT_ENTER) |
                                                             TF_EVENT_BIT(TF_EVENT_LEAVE),
                                              .start = start,
                                              .event = on_event,
                                              .finish = finish};
