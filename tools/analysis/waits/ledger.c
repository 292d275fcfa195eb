#include "analysis/waits/ledger.h"

#include <stdlib.h>
#include <sys/param.h>

#include "image/samples.h"
#include "read/archive/events.h"
#include "read/profile/drawn.h"

/* Beyond these, time goes to the caller's path, and to the path of no region. */
#define MOST_PATHS 65536U
#define MOST_ENTRIES 1000000U

#define NO_REGION 0U

/* From this time on, an account gets `change` times more of what a rank does. */
struct tf_booking {
    uint64_t time;
    uint32_t rank, account;
    float change;
};

struct account_state {
    double weight;
    uint32_t open, place; /* its bookings that have not ended, and its index in `open` */
    double unexplained;   /* the work of ranks that have samples, which those are to divide */
    double sampled;
};

struct ledger_pass {
    struct tf_ledger *ledger;
    const struct tf_archive *archive;
    const struct tf_profile *profile;
    uint32_t vital;
    struct account_state *accounts;
    struct tf_map path_index, entry_index;
    bool *has_samples;  /* by rank */
    size_t *first_of;   /* each rank's first booking */
    uint32_t parameter; /* of samples */

    /* Of the location that is being read. */
    const struct tf_booking *next, *end;
    bool is_of_samples, leaves_to_samples;
    uint64_t now;
    TF_ARRAY(uint32_t) stack, open, touched; /* paths; accounts; paths with time in `pending` */
    double *pending;
};

void tf_ledger_book(struct tf_ledger *ledger, uint32_t account, uint32_t rank, uint64_t from,
                    uint64_t to, double weight)
{
    if (from >= to || (float)weight <= 0)
        return;
    ledger->accounts = MAX(ledger->accounts, account + 1);
    *TF_APPEND(ledger->bookings) = (struct tf_booking){from, rank, account, (float)weight};
    *TF_APPEND(ledger->bookings) = (struct tf_booking){to, rank, account, -(float)weight};
}

static struct tf_ledger_entry *entry_of(struct ledger_pass *pass, uint32_t account, uint32_t path)
{
    struct tf_ledger *ledger = pass->ledger;
    uint32_t index = tf_map_get(&pass->entry_index, tf_pair(account, path));
    if (index == TF_NONE && account >= pass->vital && ledger->entries.count >= MOST_ENTRIES) {
        path = NO_REGION;
        index = tf_map_get(&pass->entry_index, tf_pair(account, path));
    }
    if (index != TF_NONE)
        return &ledger->entries.at[index];
    tf_map_put(&pass->entry_index, tf_pair(account, path), (uint32_t)ledger->entries.count);
    struct tf_ledger_entry *entry = TF_APPEND(ledger->entries);
    *entry = (struct tf_ledger_entry){.account = account, .path = path};
    return entry;
}

static bool is_mpi(const struct ledger_pass *pass, uint32_t path)
{
    uint32_t function = pass->ledger->tree.paths.at[path].function;
    return path != NO_REGION && pass->profile->functions.at[function].activity == TF_ACTIVITY_MPI;
}

static void settle(struct ledger_pass *pass)
{
    TF_EACH (path, pass->touched) {
        bool is_left = pass->leaves_to_samples && !is_mpi(pass, *path);
        TF_EACH (index, pass->open) {
            struct account_state *account = &pass->accounts[*index];
            *(is_left ? &account->unexplained : &entry_of(pass, *index, *path)->time) +=
                account->weight * pass->pending[*path];
        }
        pass->pending[*path] = 0;
    }
    pass->touched.count = 0;
}

static void apply(struct ledger_pass *pass, const struct tf_booking *booking)
{
    struct account_state *account = &pass->accounts[booking->account];
    account->weight += booking->change;
    if (booking->change > 0 && account->open++ == 0) {
        account->place = (uint32_t)pass->open.count;
        *TF_APPEND(pass->open) = booking->account;
    } else if (booking->change < 0 && --account->open == 0) {
        account->weight = 0;
        uint32_t moved = pass->open.at[account->place] = pass->open.at[--pass->open.count];
        pass->accounts[moved].place = account->place;
    }
}

static uint32_t current_path(const struct ledger_pass *pass)
{
    return pass->stack.count ? pass->stack.at[pass->stack.count - 1] : NO_REGION;
}

static void spend(struct ledger_pass *pass, uint64_t until)
{
    uint32_t path = current_path(pass);
    if (pass->open.count && until > pass->now && !pass->is_of_samples) {
        if (pass->pending[path] <= 0)
            *TF_APPEND(pass->touched) = path;
        pass->pending[path] += (double)(until - pass->now);
    }
    pass->now = until;
}

static void advance(struct ledger_pass *pass, uint64_t until)
{
    for (; pass->next < pass->end && pass->next->time <= until; pass->next++) {
        spend(pass, pass->next->time);
        settle(pass);
        apply(pass, pass->next);
    }
    spend(pass, until);
}

static uint32_t path_of(struct ledger_pass *pass, uint32_t parent, uint32_t function)
{
    struct tf_profile_thread *tree = &pass->ledger->tree;
    uint32_t index = tf_map_get(&pass->path_index, tf_pair(parent, function));
    if (index != TF_NONE)
        return index;
    if (tree->paths.count >= MOST_PATHS || function >= pass->profile->functions.count ||
        (parent != NO_REGION && pass->ledger->counts_as_caller[function]))
        return parent;
    uint32_t above = parent;
    while (above != NO_REGION && tree->paths.at[above].function != function)
        above = tree->paths.at[above].parent == TF_NONE ? NO_REGION : tree->paths.at[above].parent;
    tf_map_put(&pass->path_index, tf_pair(parent, function), (uint32_t)tree->paths.count);
    *TF_APPEND(tree->paths) =
        (struct tf_profile_path){.parent = parent == NO_REGION ? TF_NONE : parent,
                                 .function = function,
                                 .flags = (pass->is_of_samples ? TF_NODE_SAMPLED : 0U) |
                                          (above == NO_REGION ? 0U : TF_PATH_RECURSIVE)};
    return (uint32_t)tree->paths.count - 1;
}

static void add_sample(struct ledger_pass *pass, double ns)
{
    TF_EACH (index, pass->open) {
        struct account_state *account = &pass->accounts[*index];
        struct tf_ledger_entry *entry = entry_of(pass, *index, current_path(pass));
        double time = account->weight * ns;
        entry->time += time;
        entry->variance += time * time;
        account->sampled += time;
    }
}

static OTF2_EvtWriter *on_event(void *self, const struct tf_event *event)
{
    struct ledger_pass *pass = self;
    bool is_sample =
        pass->is_of_samples && event->kind == TF_EVENT_PARAMETER && event->ref == pass->parameter;
    if (event->kind != TF_EVENT_ENTER && event->kind != TF_EVENT_LEAVE && !is_sample)
        return NULL;
    advance(pass, tf_archive_since(pass->archive, event->time));
    if (is_sample) {
        add_sample(pass, (double)event->number);
    } else if (event->kind == TF_EVENT_ENTER) {
        uint32_t path = path_of(pass, current_path(pass), event->ref);
        *TF_APPEND(pass->stack) = path;
    } else {
        pass->stack.count -= pass->stack.count > 0;
    }
    return NULL;
}

static bool has_main_samples(const struct tf_archive *archive,
                             const struct tf_archive_location *location)
{
    return tf_sampled_thread(archive, location) == 0;
}

static bool on_begin(void *self, uint32_t index)
{
    struct ledger_pass *pass = self;
    const struct tf_archive_location *location = &pass->archive->locations.at[index];
    const struct tf_booking *bookings = pass->ledger->bookings.at;
    uint32_t rank = location->rank;
    pass->next = &bookings[pass->first_of[rank]];
    pass->end = &bookings[pass->first_of[rank + 1]];
    pass->leaves_to_samples = pass->has_samples[rank];
    pass->is_of_samples = pass->leaves_to_samples && has_main_samples(pass->archive, location);
    pass->now = pass->stack.count = 0;
    return pass->next < pass->end && (pass->is_of_samples || location->thread == 0);
}

/* After its last event a rank does nothing. */
static void on_end(void *self, uint32_t location, uint64_t time)
{
    (void)location, (void)time;
    struct ledger_pass *pass = self;
    settle(pass);
    while (pass->next < pass->end)
        apply(pass, pass->next++);
}

static int by_rank_and_time(const void *left, const void *right)
{
    const struct tf_booking *a = left, *b = right;
    TF_ORDER_BY(a->rank, b->rank);
    TF_ORDER_BY(a->time, b->time);
    return 0;
}

static void find_samples(struct ledger_pass *pass)
{
    const struct tf_archive *archive = pass->archive;
    TF_EACH (name, archive->parameters)
        if (archive->ours && strcmp(*name, TF_SAMPLE_PARAMETER) == 0)
            pass->parameter = (uint32_t)(name - archive->parameters.at);
    TF_EACH (location, archive->locations)
        if (pass->parameter != TF_NONE && has_main_samples(archive, location))
            pass->has_samples[location->rank] =
                !tf_is_instrumented(pass->profile, &pass->profile->ranks.at[location->rank]);
}

/* The work of an account is measured, and its samples only divide it. */
static void scale_samples(struct ledger_pass *pass)
{
    TF_EACH (entry, pass->ledger->entries) {
        const struct account_state *account = &pass->accounts[entry->account];
        if (entry->variance <= 0)
            continue;
        double scale = account->unexplained / account->sampled;
        entry->time *= scale;
        entry->variance *= scale * scale;
    }
    for (uint32_t i = 0; i < pass->ledger->accounts; i++)
        if (pass->accounts[i].sampled <= 0 && pass->accounts[i].unexplained > 0)
            entry_of(pass, i, NO_REGION)->time += pass->accounts[i].unexplained;
}

void tf_ledger_fill(struct tf_ledger *ledger, struct tf_archive *archive,
                    const struct tf_profile *profile, uint32_t vital)
{
    struct ledger_pass pass = {.ledger = ledger,
                               .archive = archive,
                               .profile = profile,
                               .vital = vital,
                               .accounts = tf_allocate(ledger->accounts, sizeof *pass.accounts),
                               .has_samples = tf_allocate(archive->ranks, sizeof *pass.has_samples),
                               .first_of = tf_allocate(archive->ranks + 1, sizeof *pass.first_of),
                               .parameter = TF_NONE,
                               .pending = tf_allocate(MOST_PATHS, sizeof *pass.pending)};
    *TF_APPEND(ledger->tree.paths) =
        (struct tf_profile_path){.parent = TF_NONE, .function = TF_NONE};
    tf_sort(ledger->bookings.at, ledger->bookings.count, sizeof *ledger->bookings.at,
            by_rank_and_time);
    TF_EACH (booking, ledger->bookings)
        pass.first_of[booking->rank + 1]++;
    for (uint32_t rank = 0; rank < archive->ranks; rank++)
        pass.first_of[rank + 1] += pass.first_of[rank];
    find_samples(&pass);
    /* The first pass has counted them. */
    struct tf_faults faults = archive->faults;
    archive->faults.listener = NULL;
    tf_events_read(archive, "tracing waits",
                   &(struct tf_visitor){&pass, on_begin, on_event, on_end});
    archive->faults = faults;
    scale_samples(&pass);
    tf_map_free(&pass.path_index);
    tf_map_free(&pass.entry_index);
    free(pass.accounts);
    free(pass.has_samples);
    free(pass.first_of);
    free(pass.pending);
    free(pass.stack.at);
    free(pass.open.at);
    free(pass.touched.at);
}

void tf_ledger_free(struct tf_ledger *ledger)
{
    free(ledger->bookings.at);
    free(ledger->tree.paths.at);
    free(ledger->entries.at);
}
