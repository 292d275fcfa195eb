#include "flush/job/own_windows.h"

#include <stdlib.h>

#include "base/sorted.h"

const struct tf_windows *tf_windows_of(struct tf_flush *flush)
{
    struct tf_image *image = &flush->image;
    tf_ref ref = image->header.sections[TF_SECTION_WINDOWS];
    const struct tf_windows *table = TF_IMAGE_AT(image, ref, struct tf_windows);
    if (!table)
        return NULL;
    if (table->count > TF_MAX_WINDOWS || image->header.axes.band_fold ||
        tf_row_count(image->header.axes) != TF_FIRST_CALL_ROW + 1) {
        tf_image_damaged(image, "its table of windows is broken");
        return NULL;
    }
    return tf_image_at(image, ref, sizeof *table + table->count * sizeof *table->at, 1);
}

static void add(struct tf_flush *flush, struct tf_bytes *windows, struct tf_own_window window)
{
    window.stored.from = MAX(window.stored.from, flush->time.start);
    window.stored.to = MIN(window.stored.to, flush->time.end);
    if (window.stored.from <= window.stored.to && !tf_bytes_add(windows, &window, sizeof window))
        tf_flush_fail(flush, "out of memory");
}

static int by_start(const void *a, const void *b)
{
    const struct tf_own_window *x = a, *y = b;
    return tf_compare(x->stored.from, y->stored.from) ?: tf_compare(x->reason, y->reason);
}

struct tf_bytes tf_own_windows(struct tf_flush *flush, const uint32_t least[TF_WINDOW_REASON_N])
{
    struct tf_bytes windows = {0};
    const struct tf_windows *table = tf_windows_of(flush);
    /* Part of a window may be in what is lost. */
    if (!table || table->stopped || flush->image.header.bins_used < flush->image.bins_written)
        return windows;
    for (unsigned i = 0; i < table->count; i++) {
        enum tf_window_reason reason = tf_window_reason_at(i);
        if (table->at[i].priority >= MAX(least[reason], 1))
            add(flush, &windows, (struct tf_own_window){table->at[i], reason});
    }
    /* After the last collective of a run that ended well, there is no step. */
    bool is_finished = flush->image.header.state == TF_IMAGE_FINISHED;
    if (least[TF_WINDOW_SAMPLE] <= TF_LAST_STEP_PRIORITY && (table->held_usual || !is_finished))
        add(flush, &windows,
            (struct tf_own_window){{.from = table->held_from,
                                    .to = UINT64_MAX,
                                    .usual = table->held_usual,
                                    .steps = is_finished,
                                    .priority = TF_LAST_STEP_PRIORITY},
                                   TF_WINDOW_SAMPLE});
    if (windows.size)
        qsort(windows.data, windows.size / sizeof(struct tf_own_window),
              sizeof(struct tf_own_window), by_start);
    return windows;
}

bool tf_cut_is_pristine(const struct tf_flush *flush, const struct tf_cut *cut)
{
    bool is_pristine = !cut->band && cut->depths >= flush->image.header.axes.depths &&
                       !cut->closed_classes && !cut->full_time;
    for (unsigned stream = 0; stream < TF_STREAM_N; stream++)
        is_pristine &= !cut->stream_band[stream];
    return is_pristine;
}
