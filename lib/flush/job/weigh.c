#include "flush/job/weigh.h"

#include <stdlib.h>

#include "image/decode.h"
#include "image/mpi.h"

/* OTF2 writes a timestamp in 9 bytes, a kind in 1, and a number in 1 more than it needs. */
#define CALL_BYTES 24U
#define ATTRIBUTE_LIST_BYTES 4U
#define ATTRIBUTE_BYTES 6U
#define ENDPOINT_BYTES 16U
#define OTHER_BYTES 36U

/* The shortest record has 2 bytes. */
#define MOST_PER_BYTE 14U

static uint64_t call_bytes(uint64_t region, unsigned attributes)
{
    return CALL_BYTES + (region >> 8 ? 2U : 0U) +
           (attributes ? ATTRIBUTE_LIST_BYTES + attributes * ATTRIBUTE_BYTES : 0);
}

/* `has_twin` says that a row of calls has the call that the record has. */
static uint64_t record_bytes(const struct tf_record *record, bool has_twin)
{
    if (record->kind == TF_KIND_CALL)
        return has_twin ? 0 : call_bytes(record->fields[0], record->count / 2);
    if (record->kind == TF_KIND_FUSED)
        return (has_twin ? 0 : call_bytes(0, 3)) +
               (record->count > TF_FUSED_SECOND ? 2 * ENDPOINT_BYTES : ENDPOINT_BYTES);
    return OTHER_BYTES;
}

static uint64_t slice_length(const struct tf_flush *flush)
{
    return (flush->time.end - flush->time.start) / TF_TIME_SLICES + 1;
}

uint64_t tf_slice_start(const struct tf_flush *flush, unsigned slice)
{
    return flush->time.start + slice * slice_length(flush);
}

/* The window that a stretch of time counts for, or TF_NONE; and where that answer holds. */
struct finder {
    struct tf_stretch valid;
    uint32_t window;
};

static uint32_t window_at(const struct tf_weights *weights, struct finder *finder, uint64_t time)
{
    if (time >= finder->valid.from && time <= finder->valid.to)
        return finder->window;
    const struct tf_own_window *own = (const struct tf_own_window *)weights->windows.data;
    *finder = (struct finder){{0, UINT64_MAX}, TF_NONE};
    for (uint32_t i = 0; i < weights->windows.size / sizeof *own; i++) {
        uint64_t from = own[i].stored.from, to = own[i].stored.to;
        finder->valid.from = MAX(finder->valid.from, to < time ? to + 1 : from <= time ? from : 0);
        finder->valid.to = MIN(finder->valid.to, from > time  ? from - 1
                                                 : to >= time ? to
                                                              : UINT64_MAX);
        if (from <= time && time <= to &&
            (finder->window == TF_NONE || own[i].reason == TF_WINDOW_SLOW))
            finder->window = i;
    }
    return finder->window;
}

static void weigh_bin(struct tf_flush *flush, struct tf_weights *weights, const struct tf_bin *bin,
                      struct finder *finder)
{
    const struct tf_cut *cut = &flush->selection.cut;
    bool is_open = tf_partition_is_open(flush->image.header.axes, cut, bin->partition);
    bool in_stream = bin->partition < TF_PINNED_PARTITION;
    bool is_fading = tf_may_be_fading(cut, bin->partition);
    uint64_t until = flush->selection.until ?: UINT64_MAX, length = slice_length(flush);
    struct tf_cursor cursor = tf_cursor_of(&flush->image, bin);
    for (struct tf_record record; tf_decode(&flush->image, &cursor, &record);) {
        uint64_t start = tf_clamp_ticks(&flush->time, record.end - record.span);
        if (start > until)
            continue;
        uint32_t window = window_at(weights, finder, record.end);
        bool has_twin = in_stream && ((window != TF_NONE && record.kind == TF_KIND_CALL) ||
                                      record.span >> MIN(cut->band, 63));
        uint64_t bytes = record_bytes(&record, has_twin);
        weights->whole_windows += window != TF_NONE ? bytes : 0;
        if (is_open) {
            bytes = record_bytes(&record, has_twin && window == TF_NONE && cut->band);
            weights->base += bytes;
            weights->by_partition[bin->partition] += bytes;
            weights->by_time[(start - flush->time.start) / length] += bytes;
        } else if (window != TF_NONE) {
            weights->in_windows += bytes;
            weights->by_window[window] += bytes;
        } else if (is_fading) {
            weights->fading += bytes;
        }
    }
}

struct tf_weights *tf_weigh(struct tf_flush *flush)
{
    static const uint32_t all[TF_WINDOW_REASON_N];
    struct tf_image *image = &flush->image;
    struct tf_weights *weights = tf_flush_alloc(flush, 1, sizeof *weights);
    uint64_t *by_partition = tf_flush_alloc(
        flush, (size_t)tf_row_count(image->header.axes) * TF_BANDS, sizeof *by_partition);
    if (!weights || !by_partition) {
        free(weights);
        free(by_partition);
        return NULL;
    }
    weights->by_partition = by_partition;
    weights->windows = tf_own_windows(flush, all);
    struct finder finder = {{1, 0}, TF_NONE};
    for (uint32_t i = 0; i < image->header.bins_used; i++)
        if (tf_image_bin_has_records(image, tf_image_bin(image, i)))
            weigh_bin(flush, weights, tf_image_bin(image, i), &finder);
    tf_release_image(flush);
    return weights;
}

void tf_weights_free(struct tf_weights *weights)
{
    if (weights) {
        free(weights->by_partition);
        tf_bytes_free(&weights->windows);
    }
    free(weights);
}

uint64_t tf_weight_bound(const struct tf_flush *flush)
{
    return (uint64_t)flush->image.header.bins_used * flush->image.header.bin_size * MOST_PER_BYTE;
}
