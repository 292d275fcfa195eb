#include "buffer/writer.h"

#include "buffer/windows.h"

#define MIN_OPEN_BINS 8U

static unsigned slot_count(void)
{
    const struct tf_header *header = tf_buffer.header;
    unsigned most = tf_row_count(header->axes) > TF_FIRST_CALL_ROW + 1 ? 255 : 95;
    unsigned affordable = header->tables_size / 1536;
    return affordable < most ? affordable | 1 : most;
}

size_t tf_writer_size(void)
{
    return sizeof(struct tf_writer) + slot_count() * sizeof(struct tf_slot) +
           (size_t)tf_row_count(tf_buffer.header->axes) * TF_BANDS;
}

void tf_writer_init(struct tf_writer *writer, uint16_t thread)
{
    writer->thread = thread;
    writer->slot_count = (uint16_t)slot_count();
    writer->slot_of = (uint8_t *)&writer->slots[writer->slot_count];
}

void tf_short_code(uint32_t region_id, uint32_t *code, uint8_t *code_bits)
{
    static const uint8_t widths[] = TF_REGION_WIDTHS;
    unsigned choice = 0;
    while (region_id >> widths[choice])
        choice++;
    *code = (region_id << 2 | choice) << 3;
    *code_bits = (uint8_t)(widths[choice] + 5);
}

static unsigned number_size(uint64_t value)
{
    return tf_log2(value | 1) / 7 + 1;
}

/* tf_begin_long for the last bytes of a bin, where sizes have to be exact. */
static uint8_t *begin_last(const struct tf_slot *slot, const struct tf_record *record)
{
    if (slot->cursor >= slot->limit)
        return NULL;
    uint64_t distance = tf_zigzag((int64_t)(record->end - slot->end));
    size_t size = 2 + number_size(distance) + number_size(record->span);
    for (unsigned i = 0; i < record->count; i++)
        size += number_size(record->fields[i]);
    if (size > (size_t)(slot->limit - slot->cursor) + 6)
        return NULL;
    uint8_t *to = tf_put_number(tf_put_number(slot->cursor + 1, distance), record->span);
    *to = (uint8_t)record->count;
    return to + 1;
}

bool tf_append_long(struct tf_slot *slot, const struct tf_record *record)
{
    unsigned count = record->count;
    uint8_t *to = tf_begin_long(slot, record->end, record->span, count, 10 * (size_t)count);
    if (!to && !(to = begin_last(slot, record)))
        return false;
    for (unsigned i = 0; i < count; i++)
        to = tf_put_number(to, record->fields[i]);
    tf_end_long(slot, to, record->kind, record->end);
    return true;
}

/* Of the `bands` of a row, those that are at the slot `from` go to the slot `to`. */
static void remap(struct tf_writer *writer, unsigned row, uint64_t bands, uint8_t from, uint8_t to)
{
    for (; bands; bands &= bands - 1) {
        uint8_t *slot = &writer->slot_of[row * TF_BANDS + (unsigned)__builtin_ctzll(bands)];
        if (*slot == from)
            *slot = to;
    }
}

static uint64_t bands_between(unsigned lowest, unsigned highest)
{
    return (UINT64_C(2) << highest) - (UINT64_C(1) << lowest);
}

static void seal(struct tf_writer *writer, struct tf_slot *slot)
{
    uint32_t bin = slot->bin;
    slot->limit = NULL;
    unsigned partition = tf_bin_at(bin)->partition;
    remap(writer, partition / TF_BANDS, bands_between(slot->lowest, partition % TF_BANDS),
          (uint8_t)(slot - writer->slots), 0);
    slot->bin = 0;
    TF_IN_ORDER();
    tf_buffer.open_count--;
    if (--writer->open_count == 0)
        tf_buffer.writer_count--;
    tf_windows_seal(bin);
}

static bool seal_least_recent(struct tf_writer *writer)
{
    struct tf_slot *oldest = NULL;
    for (struct tf_slot *slot = writer->slots; slot < writer->slots + writer->slot_count; slot++)
        if (slot->bin && (!oldest || slot->end < oldest->end))
            oldest = slot;
    if (oldest)
        seal(writer, oldest);
    return oldest;
}

/* Open bins are mostly empty, so all writers together get a third of the bins at most. */
static bool has_too_many(const struct tf_writer *writer)
{
    unsigned open = writer->open_count;
    return open + 1 >= writer->slot_count ||
           (open >= MIN_OPEN_BINS &&
            (uint64_t)open * 3 * tf_buffer.writer_count >= tf_buffer.header->bin_count);
}

void tf_writer_make_way(struct tf_writer *writer, unsigned partition)
{
    struct tf_slot *slot = &writer->slots[writer->slot_of[partition]];
    if (slot->bin)
        seal(writer, slot);
    while (has_too_many(writer) && seal_least_recent(writer)) {
    }
}

/* Under the default policy all calls are in one row. The assembly of the fast path tries slot
 * band + 1 for them before it has read slot_of, so other partitions take slots from the far end. */
static uint8_t free_slot(const struct tf_writer *writer, unsigned partition)
{
    unsigned index = partition % TF_BANDS + 1;
    if (partition / TF_BANDS != TF_FIRST_CALL_ROW || index >= writer->slot_count ||
        writer->slots[index].bin)
        index = writer->slot_count - 1U;
    while (writer->slots[index].bin)
        index--;
    return (uint8_t)index;
}

struct tf_slot *tf_writer_open(struct tf_writer *writer, unsigned partition, uint64_t bands,
                               uint32_t bin, uint64_t base)
{
    /* A reused bin must read as empty before it claims to be in an open partition. */
    struct tf_bin *header = tf_bin_at(bin);
    header->records[0] = 0;
    TF_IN_ORDER();
    header->thread = writer->thread;
    header->partition = (uint16_t)partition;
    header->base = base;
    header->serial = writer->serial++;
    tf_buffer.open_count++;
    if (writer->open_count++ == 0)
        tf_buffer.writer_count++;
    TF_IN_ORDER();

    /* Without `duration`, eight bands of calls always share a bin. */
    unsigned row = partition / TF_BANDS, band = partition % TF_BANDS;
    if (row > TF_PINNED_ROW)
        bands |= bands_between(band & ~(unsigned)tf_buffer.header->axes.band_fold, band);
    uint8_t index = free_slot(writer, partition);
    struct tf_slot *slot = &writer->slots[index];
    slot->cursor = header->records;
    slot->limit = (uint8_t *)header + tf_buffer.bin_size - 7;
    slot->end = base;
    slot->span_bits = (uint8_t)(partition % TF_BANDS + 1);
    slot->lowest = (uint8_t)__builtin_ctzll(bands);
    slot->bin = bin;
    TF_IN_ORDER();
    remap(writer, row, bands, 0, index);
    return slot;
}

void tf_writer_sweep(struct tf_writer *writer)
{
    if (writer->generation == tf_buffer.generation)
        return;
    writer->generation = tf_buffer.generation;
    for (struct tf_slot *slot = writer->slots; slot < writer->slots + writer->slot_count; slot++)
        if (slot->bin && !tf_buffer_keeps(tf_bin_at(slot->bin)->partition))
            seal(writer, slot);
}

void tf_writer_seal_all(struct tf_writer *writer)
{
    for (struct tf_slot *slot = writer->slots; slot < writer->slots + writer->slot_count; slot++)
        if (slot->bin)
            seal(writer, slot);
}
