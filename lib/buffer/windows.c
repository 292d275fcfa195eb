#include "buffer/windows.h"

#include <sys/param.h>

#include "base/hash.h"
#include "buffer/tables.h"

#define GAPS TF_FADING_SHARES
#define PARTITIONS (TF_FIRST_CALL_PARTITION + TF_BANDS)

static struct windows {
    struct tf_windows *table; /* null if the process never had windows */
    struct tf_lots held, previous;
    uint64_t sealed_ever;
    uint32_t floors[TF_WINDOW_REASON_N];
    uint32_t detail;
    uint32_t fading; /* a partition; the first table->fading gaps still have it */
    uint64_t turn;

    /* Most bins reach into no window, or only into the latest sample. */
    const struct tf_window *latest;
    uint64_t others_end;

    struct tf_lots gaps[GAPS], lists[TF_MAX_WINDOWS];
    uint32_t sizes[TF_MAX_WINDOWS]; /* the bins that were sealed during each */
    uint32_t bins[PARTITIONS];      /* in any lot */
} self;

void tf_windows_start(unsigned count)
{
    /* A loop that the compiler does not turn into a call of libc. */
    for (size_t i = 0; i < sizeof self; i++)
        ((volatile char *)&self)[i] = 0;
    if (!count)
        return;
    self.table = tf_table_alloc(sizeof *self.table + count * sizeof *self.table->at, TF_NEED_VITAL);
    self.table->count = (uint16_t)count;
    self.table->held_from = tf_buffer.header->clock.start.ticks;
    self.floors[TF_WINDOW_SAMPLE] = self.floors[TF_WINDOW_SLOW] = 1;
    tf_lots_init();
    tf_buffer.header->sections[TF_SECTION_WINDOWS] = tf_ref_of(self.table);
    tf_buffer.holds = true;
}

static unsigned first_of(enum tf_window_reason reason)
{
    return reason == TF_WINDOW_SLOW ? 0 : TF_SLOW_WINDOWS;
}

static unsigned end_of(enum tf_window_reason reason)
{
    return reason == TF_WINDOW_SLOW ? TF_SLOW_WINDOWS : self.table->count;
}

/* The list of a window with this priority, or null if that has been dropped. */
static struct tf_lots *list_of(enum tf_window_reason reason, uint16_t priority)
{
    if (priority < self.floors[reason])
        return NULL;
    if (reason == TF_WINDOW_SAMPLE && self.latest && self.latest->priority == priority)
        return &self.lists[self.latest - self.table->at];
    for (unsigned i = first_of(reason); i < end_of(reason); i++)
        if (self.table->at[i].priority == priority)
            return &self.lists[i];
    return NULL;
}

static void free_lot(const struct tf_lot *lot)
{
    self.bins[lot->partition] -= lot->chain.count;
    self.detail -= MIN(self.detail, lot->chain.count);
    tf_buffer_free(lot->chain);
}

static void put_away(struct tf_lot *lot, unsigned gap)
{
    struct tf_lots *list = list_of(TF_WINDOW_SLOW, lot->claims[TF_WINDOW_SLOW]);
    if (!list) {
        lot->claims[TF_WINDOW_SLOW] = 0;
        list = list_of(TF_WINDOW_SAMPLE, lot->claims[TF_WINDOW_SAMPLE]);
    }
    if (!list && (tf_buffer_is_open(lot->partition) ||
                  (lot->partition == self.fading && gap < self.table->fading))) {
        lot->claims[TF_WINDOW_SAMPLE] = 0;
        list = &self.gaps[gap];
    }
    if (list)
        tf_lots_add(list, lot);
    else
        free_lot(lot);
}

static void put_all_away(struct tf_lots *list, uint16_t slow_claim)
{
    if (!list->first)
        return;
    unsigned gap = tf_scramble(++self.turn) % GAPS;
    for (struct tf_lot lot; tf_lots_take(list, TF_ANY_PARTITION, &lot);) {
        lot.claims[TF_WINDOW_SLOW] = MAX(lot.claims[TF_WINDOW_SLOW], slow_claim);
        put_away(&lot, gap);
    }
}

static void empty_gap(unsigned gap, unsigned partition)
{
    struct tf_lot lot;
    if (self.bins[partition] && tf_lots_take(&self.gaps[gap], partition, &lot))
        free_lot(&lot);
}

void tf_windows_stop(void)
{
    self.table->stopped = true;
    TF_IN_ORDER();
    self.floors[TF_WINDOW_SAMPLE] = self.floors[TF_WINDOW_SLOW] = UINT16_MAX + 1;
    tf_buffer_stop_holding();
    put_all_away(&self.previous, 0);
    put_all_away(&self.held, 0);
}

static void find_claims(uint64_t from, uint16_t claims[TF_WINDOW_REASON_N])
{
    if (from > self.others_end) {
        if (self.latest && self.latest->to >= from)
            claims[TF_WINDOW_SAMPLE] = self.latest->priority;
        return;
    }
    for (unsigned i = 0; i < self.table->count; i++) {
        const struct tf_window *window = &self.table->at[i];
        uint16_t *claim = &claims[tf_window_reason_at(i)];
        if (window->to >= from && window->priority > *claim)
            *claim = window->priority;
    }
}

void tf_windows_seal(uint32_t number)
{
    const struct tf_bin *bin = tf_bin_at(number);
    unsigned partition = bin->partition, band = partition % TF_BANDS;
    if (!tf_buffer.holds || partition == TF_PINNED_PARTITION || band == TF_SELECTED_BAND) {
        tf_buffer_seal(number);
        return;
    }
    /* A call that began in a window is part of it, and the bin's base is the end of its first. */
    uint64_t reach = partition >= TF_FIRST_CALL_PARTITION ? tf_band_reach(band) : 0;
    struct tf_lot lot = {{number, number, 1}, (uint16_t)partition, {0, 0}, 0};
    find_claims(bin->base - MIN(bin->base, reach), lot.claims);
    if (!tf_lots_add(&self.held, &lot)) {
        tf_windows_stop();
        tf_buffer_seal(number);
        return;
    }
    self.bins[partition]++;
    self.sealed_ever++;
    if (tf_buffer_is_open(partition))
        tf_buffer.sealed[partition / TF_BANDS]++;
    else
        self.detail++;
}

static void close_partition(unsigned partition)
{
    tf_buffer.sealed[partition / TF_BANDS] -= self.bins[partition];
    self.detail += self.bins[partition];
    if (partition >= TF_FIRST_CALL_PARTITION && tf_buffer.holds && self.bins[partition]) {
        self.fading = partition;
        self.table->fading = GAPS;
        return;
    }
    for (unsigned gap = 0; gap < GAPS; gap++)
        empty_gap(gap, partition);
}

void tf_windows_cut(const struct tf_cut *cut)
{
    struct tf_cut before = tf_buffer.header->cut;
    tf_buffer_cut(cut);
    if (!self.table)
        return;
    if (cut->band != before.band)
        close_partition(TF_FIRST_CALL_PARTITION + before.band);
    for (unsigned stream = 0; stream < TF_STREAM_N; stream++)
        if (cut->stream_band[stream] != before.stream_band[stream])
            close_partition(stream * TF_BANDS + before.stream_band[stream]);
}

bool tf_windows_fade(void)
{
    if (!self.table || !self.table->fading)
        return false;
    empty_gap(--self.table->fading, self.fading);
    return true;
}

uint64_t tf_held_from(void)
{
    return self.table->held_from;
}

uint32_t tf_held_bins(void)
{
    return self.held.bins;
}

void tf_held_set_usual(uint64_t ticks)
{
    self.table->held_usual = ticks;
}

uint32_t tf_windows_floor(enum tf_window_reason reason)
{
    return self.floors[reason];
}

/* `unused` says whether unused entries count, as the least of all. */
static struct tf_window *least_of(enum tf_window_reason reason, bool unused)
{
    struct tf_window *least = NULL;
    for (unsigned i = first_of(reason); i < end_of(reason); i++) {
        struct tf_window *window = &self.table->at[i];
        if ((unused || window->priority) && (!least || window->priority < least->priority))
            least = window;
    }
    return least;
}

void tf_windows_drop(enum tf_window_reason reason)
{
    uint16_t priority = least_of(reason, false)->priority;
    self.floors[reason] = MAX(self.floors[reason], priority + 1U);
    for (unsigned i = first_of(reason); i < end_of(reason); i++)
        if (self.table->at[i].priority == priority)
            self.table->at[i].priority = 0;
    /* The image must have lost the window before any of its bins is reused. */
    TF_IN_ORDER();
    for (unsigned i = first_of(reason); i < end_of(reason); i++)
        if (!self.table->at[i].priority)
            put_all_away(&self.lists[i], 0);
}

void tf_window_extend(struct tf_window *window, uint64_t to)
{
    window->to = to;
    self.sizes[window - self.table->at] += self.held.bins;
    if (window != self.latest)
        self.others_end = to;
}

struct tf_window *tf_window_open(enum tf_window_reason reason, const struct tf_window *window)
{
    if (window->priority < self.floors[reason])
        return NULL;
    struct tf_window *entry = least_of(reason, true);
    if (entry->priority >= window->priority) {
        self.floors[reason] = window->priority + (entry->priority > window->priority ? 1U : 0U);
        return NULL;
    }
    if (entry->priority)
        tf_windows_drop(reason);
    if (reason == TF_WINDOW_SAMPLE) {
        self.others_end = MAX(self.others_end, self.latest ? self.latest->to : 0);
        self.latest = entry;
    }
    entry->from = window->from;
    entry->usual = window->usual;
    entry->slowest = window->slowest;
    entry->steps = window->steps;
    self.sizes[entry - self.table->at] = window->steps > 1 ? self.previous.bins : 0;
    tf_window_extend(entry, window->to);
    TF_IN_ORDER();
    entry->priority = window->priority;
    return entry;
}

void tf_windows_end_step(uint64_t to, const uint16_t claims[TF_WINDOW_REASON_N],
                         uint16_t claim_on_previous, bool keeps)
{
    self.table->held_from = to + 1;
    TF_IN_ORDER();
    put_all_away(&self.previous, claim_on_previous);
    for (struct tf_lot lot; tf_lots_take(&self.held, TF_ANY_PARTITION, &lot);) {
        for (unsigned reason = 0; reason < TF_WINDOW_REASON_N; reason++)
            lot.claims[reason] = MAX(lot.claims[reason], claims[reason]);
        tf_lots_add(&self.previous, &lot);
    }
    if (!keeps)
        put_all_away(&self.previous, 0);
}

struct tf_windows_usage tf_windows_usage(void)
{
    struct tf_windows_usage usage = {.all = self.held.bins + self.previous.bins,
                                     .detail = self.detail};
    for (unsigned i = 0; self.table && i < self.table->count; i++) {
        if (!self.table->at[i].priority)
            continue;
        usage.bins[tf_window_reason_at(i)] += self.sizes[i];
        usage.count[tf_window_reason_at(i)]++;
        usage.all += self.sizes[i];
    }
    usage.all = MAX(usage.all, usage.detail);
    usage.least_slow = self.table ? least_of(TF_WINDOW_SLOW, false) : NULL;
    return usage;
}

uint64_t tf_sealed_ever(void)
{
    return self.sealed_ever;
}
