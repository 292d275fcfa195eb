#include "recorder.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>

#include "buffer/windows.h"
#include "hooks/hook.h"
#include "hooks/thread_exit.h"
#include "image/strategies.h"
#include "record/setup.h"
#include "settings/load.h"
#include "settings/settings.h"

void start_recorder_with_bins(uint64_t budget, uint32_t bin_size, const char *policy)
{
    static struct tf_settings settings;
    char error[256];
    setenv("TRACEFIT_REDUCE", policy, 1);
    if (!tf_settings_load(&settings, NULL, NULL, error, sizeof error))
        abort();
    if (tf_buffer.header)
        munmap(tf_buffer.header, tf_buffer.header->budget);
    memset(&tf_buffer, 0, sizeof tf_buffer);
    memset(&tf_process, 0, sizeof tf_process);
    tf_thread_reset();

    struct tf_buffer_plan plan = {budget, bin_size, 0, tf_policy_axes(&settings.policy)};
    tf_buffer_complete_plan(&plan);
    tf_fake_ticks = 1000;
    tf_shared_fake_ticks = 0;
    tf_thread_exit_init();
    tf_record_setup(mmap(NULL, budget, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
                    &plan, &settings.policy, TF_DETAIL_FULL);
}

void start_recorder(uint64_t budget, const char *policy)
{
    start_recorder_with_bins(budget, 0, policy);
}

struct tf_region *define_region(const char *name, enum tf_class class_)
{
    return tf_region_define(NULL, &(struct tf_region_spec){.name = name, .class_ = class_});
}

/* Regions have no place on the stack, so any address does. */
#define SP 4096

void enter_after(uint64_t ticks, const struct tf_region *region)
{
    tf_fake_ticks += ticks;
    struct tf_thread_state *state = tf_hook_begin(SP);
    if (state) {
        tf_enter(state, (uintptr_t)region, SP, TF_BY_REGION);
        tf_hook_end(state);
    }
}

void leave_after(uint64_t ticks, const struct tf_region *region)
{
    tf_fake_ticks += ticks;
    struct tf_thread_state *state = tf_hook_begin(SP);
    if (state) {
        tf_leave(state, (uintptr_t)region, SP, TF_BY_REGION);
        tf_hook_end(state);
    }
}

static uint64_t read_number(const uint8_t **cursor)
{
    uint64_t value = 0;
    for (unsigned shift = 0;; shift += 7) {
        uint8_t byte = *(*cursor)++;
        value |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return value;
    }
}

static uint64_t take_bits(uint64_t *word, unsigned count)
{
    uint64_t bits = *word & ((UINT64_C(1) << count) - 1);
    *word >>= count;
    return bits;
}

static const uint8_t *read_record(const uint8_t *cursor, unsigned band, struct tf_record *record)
{
    static const unsigned widths[] = TF_REGION_WIDTHS;
    unsigned size = *cursor & 7;
    if (size) {
        uint64_t word = 0;
        memcpy(&word, cursor, size);
        take_bits(&word, 3);
        record->kind = TF_KIND_CALL;
        record->count = 1;
        record->fields[0] = take_bits(&word, widths[take_bits(&word, 2)]);
        record->span = take_bits(&word, band + 1);
        record->end += word;
        return cursor + size;
    }
    record->kind = *cursor++ >> 3;
    record->end += (uint64_t)tf_unzigzag(read_number(&cursor));
    record->span = read_number(&cursor);
    record->count = (uint32_t)read_number(&cursor);
    for (unsigned i = 0; i < record->count; i++)
        record->fields[i] = read_number(&cursor);
    return cursor;
}

const struct tf_windows *windows_table(void)
{
    const struct tf_windows *table = tf_at(tf_buffer.header->sections[TF_SECTION_WINDOWS]);
    return table && !table->stopped ? table : NULL;
}

bool overlaps_window(uint64_t start, uint64_t end)
{
    const struct tf_windows *table = windows_table();
    for (unsigned i = 0; table && i < table->count; i++)
        if (table->at[i].priority && start <= table->at[i].to && end >= table->at[i].from)
            return true;
    return table && end >= table->held_from;
}

static void each_in_bin(const struct tf_bin *bin, void (*visit)(const struct kept *, void *),
                        void *context)
{
    struct kept kept = {{.end = bin->base}, 0, bin->thread, bin->partition};
    for (const uint8_t *cursor = bin->records; *cursor;) {
        cursor = read_record(cursor, bin->partition % TF_BANDS, &kept.record);
        if (cursor >= (const uint8_t *)bin + tf_buffer.bin_size)
            abort();
        kept.start = kept.record.end - kept.record.span;
        visit(&kept, context);
    }
}

struct closed_bin {
    void (*visit)(const struct kept *, void *);
    void *context;
    uint64_t last_end;
};

static void note_end(const struct kept *kept, void *bin)
{
    ((struct closed_bin *)bin)->last_end = kept->record.end;
}

static void visit_if_left(const struct kept *kept, void *context)
{
    const struct closed_bin *bin = context;
    unsigned band = tf_buffer.header->cut.band;
    bool fades = windows_table()->fading &&
                 kept->partition + 1 == TF_FIRST_CALL_ROW * TF_BANDS + band &&
                 kept->start + (UINT64_C(1) << band) < bin->last_end;
    if (kept->record.kind == TF_KIND_CALL ? fades || overlaps_window(kept->start, kept->record.end)
                                          : overlaps_window(kept->start, kept->start) &&
                                                overlaps_window(kept->record.end, kept->record.end))
        bin->visit(kept, bin->context);
}

void each_record(void (*visit)(const struct kept *, void *), void *context)
{
    for (uint32_t number = 1; number <= tf_buffer.header->bins_used; number++) {
        const struct tf_bin *bin = tf_bin_at(number);
        if (!bin->records[0] || bin->partition == TF_TABLE_PARTITION)
            continue;
        if (tf_buffer_is_open(bin->partition)) {
            each_in_bin(bin, visit, context);
        } else if (windows_table()) {
            struct closed_bin closed = {visit, context, 0};
            each_in_bin(bin, note_end, &closed);
            each_in_bin(bin, visit_if_left, &closed);
        }
    }
}

struct list {
    struct kept *records;
    size_t count, capacity;
};

static void add_record(const struct kept *kept, void *context)
{
    struct list *list = context;
    if (list->count < list->capacity)
        list->records[list->count] = *kept;
    list->count++;
}

static int by_start(const void *first, const void *second)
{
    const struct kept *a = first, *b = second;
    if (a->thread != b->thread)
        return a->thread < b->thread ? -1 : 1;
    return (a->start > b->start) - (a->start < b->start);
}

struct kept *read_records(size_t *count)
{
    struct list list = {NULL, 0, 0};
    each_record(add_record, &list);
    *count = list.count;
    list = (struct list){calloc(*count + 1, sizeof(struct kept)), 0, *count};
    each_record(add_record, &list);
    qsort(list.records, *count, sizeof(struct kept), by_start);
    return list.records;
}

/* Marks the bins of a list, and returns how many there are. */
static uint32_t mark_list(uint8_t *places, uint32_t head, uint32_t *last)
{
    uint32_t count = 0;
    for (uint32_t number = head; number && places[number]++ == 0;
         number = tf_bin_at(number)->next) {
        *last = number;
        count++;
    }
    return count;
}

/* Lots are out of sight, so `in_lots` gets how many bins they should have. */
static const char *check_chains(uint8_t *places, uint32_t *in_lots)
{
    *in_lots = tf_windows_usage().detail;
    for (unsigned row = 0; row < tf_row_count(tf_buffer.header->axes); row++) {
        uint32_t sealed = 0;
        for (unsigned partition = row * TF_BANDS; partition < (row + 1) * TF_BANDS; partition++) {
            struct tf_chain chain = tf_buffer.chains[partition];
            uint32_t last = 0;
            if (mark_list(places, chain.head, &last) != chain.count || last != chain.tail)
                return "a chain's count or tail is wrong";
            if (chain.head && !tf_buffer_is_open(partition))
                return "a closed partition has bins";
            for (uint32_t number = chain.head; number; number = tf_bin_at(number)->next)
                if (tf_bin_at(number)->partition != partition)
                    return "a bin is on another partition's chain";
            sealed += chain.count;
        }
        if (sealed > tf_buffer.sealed[row])
            return "a row's count of sealed bins is wrong";
        *in_lots += tf_buffer.sealed[row] - sealed;
    }
    return NULL;
}

static const char *check_writers(uint8_t *places)
{
    uint32_t all_open = 0;
    TF_FOR_EACH (struct tf_thread, thread, tf_buffer.header->threads) {
        const struct tf_writer *writer = &tf_state_of(thread)->writer;
        unsigned open = 0;
        for (unsigned slot = 0; slot < writer->slot_count; slot++) {
            uint32_t number = writer->slots[slot].bin;
            if (number && writer->slot_of[tf_bin_at(number)->partition] != slot)
                return "an open bin cannot be found by its partition";
            places[number]++;
            open += number != 0;
        }
        if (open != writer->open_count)
            return "a writer's count of open bins is wrong";
        all_open += open;
    }
    return all_open == tf_buffer.open_count ? NULL : "the count of open bins is wrong";
}

const char *broken_invariant(void)
{
    const struct tf_header *header = tf_buffer.header;
    uint8_t *places = calloc(header->bin_count + 1, 1);
    uint32_t last, in_lots = 0;
    const char *fault = mark_list(places, tf_buffer.free_head, &last) != tf_buffer.free_count
                            ? "the count of free bins is wrong"
                            : NULL;
    for (uint32_t number = tf_buffer.free_head; !fault && number; number = tf_bin_at(number)->next)
        if (tf_buffer_is_open(tf_bin_at(number)->partition))
            fault = "a free bin would be read as data";
    fault = fault ? fault : check_chains(places, &in_lots);
    fault = fault ? fault : check_writers(places);
    for (uint32_t number = 1; !fault && number <= header->bins_used; number++) {
        int count = places[number] + (tf_bin_at(number)->partition == TF_TABLE_PARTITION);
        in_lots -= !count;
        fault = count > 1 ? "a bin is in two places" : NULL;
    }
    if (!fault && in_lots)
        fault = "a bin is lost, or counted twice";
    free(places);
    return fault;
}

uint64_t next_random(uint64_t *state)
{
    uint64_t value = *state += UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ value >> 30) * UINT64_C(0xbf58476d1ce4e5b9);
    value = (value ^ value >> 27) * UINT64_C(0x94d049bb133111eb);
    return value ^ value >> 31;
}
