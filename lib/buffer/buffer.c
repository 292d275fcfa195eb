#include "buffer/buffer.h"

#define KIB UINT64_C(1024)
#define MIB (KIB * KIB)
#define CHAINS_AT ((uint32_t)(sizeof(struct tf_header) + 63) & ~63U)

struct tf_buffer tf_buffer;

static uint64_t clamp(uint64_t value, uint64_t low, uint64_t high)
{
    return value < low ? low : value > high ? high : value;
}

void tf_buffer_complete_plan(struct tf_buffer_plan *plan)
{
    /* Larger bins need fewer refills; smaller ones waste less while they are open. */
    if (!plan->bin_size)
        plan->bin_size = plan->budget < 2 * MIB ? 256 : plan->budget < 16 * MIB ? 512 : 1024;

    uint64_t tables = plan->tables_size;
    bool is_given = tables;
    if (!is_given)
        tables = clamp(plan->budget / 8, clamp(plan->budget / 4, 0, MIB), 1024 * MIB);
    plan->tables_size = (uint32_t)(clamp(tables, 100 * KIB, 2048 * MIB) & ~(4 * KIB - 1));

    /* The heads of the chains get at most a third of the tables. */
    if (plan->axes.depths > 1) {
        uint64_t rows = clamp(plan->tables_size / 3 / (sizeof(struct tf_chain) * TF_BANDS), 0,
                              TF_MAX_ROWS - TF_FIRST_CALL_ROW);
        plan->axes.depths = (uint8_t)clamp(rows / plan->axes.classes, 2, TF_MAX_DEPTHS);
    }
    /* They come on top, so that the tables hold as much under every strategy. */
    if (!is_given)
        plan->tables_size += (uint32_t)((tf_axes_size(plan->axes) + 4 * KIB - 1) & ~(4 * KIB - 1));
}

static void set_threshold(unsigned row, unsigned band)
{
    TF_STORE(tf_buffer.thresholds[row], band < TF_BANDS       ? UINT64_C(1) << band
                                        : row < TF_PINNED_ROW ? TF_NEVER
                                                              : TF_PINNED);
}

void tf_buffer_init(void *memory, const struct tf_buffer_plan *plan)
{
    struct tf_header *header = memory;
    header->version = TF_IMAGE_VERSION;
    header->base = (uintptr_t)memory;
    header->budget = plan->budget;
    header->tables_size = plan->tables_size;
    header->tables_used =
        CHAINS_AT + (uint32_t)sizeof(struct tf_chain) * TF_BANDS * tf_row_count(plan->axes);
    header->bin_size = plan->bin_size;
    header->bin_count = (uint32_t)((plan->budget - plan->tables_size) / plan->bin_size);
    header->size = plan->tables_size + (uint64_t)header->bin_count * plan->bin_size;
    header->axes = plan->axes;
    header->cut.depths = plan->axes.depths;
    for (unsigned i = 0; i < sizeof header->magic; i++)
        header->magic[i] = TF_IMAGE_MAGIC[i];

    tf_buffer.header = header;
    tf_buffer.bins = (uint8_t *)memory + plan->tables_size;
    tf_buffer.bin_size = plan->bin_size;
    tf_buffer.reserve = (uint32_t)clamp(header->bin_count / 64, 8, 8 * MIB / plan->bin_size);
    tf_buffer.chains = (struct tf_chain *)((char *)memory + CHAINS_AT);
    for (unsigned row = 0; row < TF_THRESHOLD_N; row++)
        tf_buffer.thresholds[row] = row < TF_MUTED_ROW ? 1 : TF_NEVER;
}

uint32_t tf_buffer_unused(void)
{
    const struct tf_header *header = tf_buffer.header;
    return (tf_buffer.free_head ? tf_buffer.free_count : 0) + header->bin_count - header->bins_used;
}

uint32_t tf_buffer_room(void)
{
    uint32_t unused = tf_buffer_unused();
    uint32_t reserve = TF_LOAD(tf_buffer.reserve);
    return unused > reserve ? unused - reserve : 0;
}

uint32_t tf_buffer_pinned(void)
{
    uint32_t bins = tf_buffer.sealed[TF_PINNED_ROW];
    for (unsigned stream = 0; stream < TF_STREAM_N; stream++)
        bins += tf_buffer.chains[stream * TF_BANDS + TF_SELECTED_BAND].count;
    return bins;
}

uint32_t tf_buffer_take(void)
{
    struct tf_header *header = tf_buffer.header;
    uint32_t number = tf_buffer.free_head;
    if (!number)
        return header->bins_used < header->bin_count ? ++header->bins_used : 0;

    tf_buffer.free_head = tf_bin_at(number)->next;
    TF_IN_ORDER();
    tf_buffer.free_count--;
    if (tf_buffer.free_head)
        __builtin_prefetch(tf_bin_at(tf_buffer.free_head), 1);
    return number;
}

void tf_buffer_free(struct tf_chain chain)
{
    tf_bin_at(chain.tail)->next = tf_buffer.free_head;
    tf_buffer.free_count += chain.count;
    TF_IN_ORDER();
    tf_buffer.free_head = chain.head;
}

void tf_buffer_seal(uint32_t number)
{
    struct tf_bin *bin = tf_bin_at(number);
    if (!tf_buffer_is_open(bin->partition)) {
        tf_buffer_free((struct tf_chain){number, number, 1});
        return;
    }
    struct tf_chain *chain = &tf_buffer.chains[bin->partition];
    bin->next = chain->head;
    if (!chain->head)
        chain->tail = number;
    chain->count++;
    TF_IN_ORDER();
    chain->head = number;
    tf_buffer.sealed[bin->partition / TF_BANDS]++;
}

static void drop(unsigned partition)
{
    struct tf_chain chain = tf_buffer.chains[partition];
    if (!chain.head)
        return;
    tf_buffer.chains[partition] = (struct tf_chain){0, 0, 0};
    TF_IN_ORDER();
    tf_buffer.sealed[partition / TF_BANDS] -= chain.count;
    tf_buffer_free(chain);
}

void tf_buffer_cut(const struct tf_cut *cut)
{
    struct tf_header *header = tf_buffer.header;
    struct tf_cut before = header->cut;

    /* The image must say that a partition is closed before any of its bins is reused. */
    TF_STORE(header->cut.band, cut->band);
    header->cut.depths = cut->depths;
    header->cut.closed_classes = cut->closed_classes;
    for (unsigned stream = 0; stream < TF_STREAM_N; stream++)
        TF_STORE(header->cut.stream_band[stream], cut->stream_band[stream]);
    TF_STORE(header->cut.full_time, cut->full_time);
    TF_IN_ORDER();
    tf_buffer.generation += !tf_buffer.holds;

    for (unsigned row = 0; row < tf_row_count(header->axes); row++) {
        unsigned from = tf_lowest_open_band(header->axes, &before, row);
        unsigned to = tf_lowest_open_band(header->axes, cut, row);
        if (from == to)
            continue;
        if (!tf_buffer.holds)
            set_threshold(row, to);
        for (unsigned band = from; band < to; band++)
            drop(row * TF_BANDS + band);
    }
}

void tf_buffer_stop_holding(void)
{
    const struct tf_header *header = tf_buffer.header;
    TF_STORE(tf_buffer.holds, false);
    tf_buffer.generation++;
    for (unsigned row = 0; row < tf_row_count(header->axes); row++)
        set_threshold(row, tf_lowest_open_band(header->axes, &header->cut, row));
}
