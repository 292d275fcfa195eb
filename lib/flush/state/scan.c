#include "flush/state/scan.h"

static bool open_next_bin(struct tf_scan *scan)
{
    struct tf_flush *flush = scan->flush;
    while (scan->next_bin < flush->image.header.bins_used) {
        const struct tf_bin *bin = tf_image_bin(&flush->image, scan->next_bin++);
        if (!tf_bin_is_in_rows(bin, scan->rows) ||
            tf_selected_part(&flush->selection, &flush->image, bin) == TF_BIN_NONE ||
            !(scan->location = tf_location_of(flush, bin->thread)))
            continue;
        scan->band = bin->partition % TF_BANDS;
        scan->cursor = tf_cursor_of(&flush->image, bin);
        scan->sieve = tf_sieve_for(&flush->selection, &flush->image, bin, 0);
        scan->next_nth = 0;
        return true;
    }
    tf_release_image(flush);
    return false;
}

bool tf_scan_next(struct tf_scan *scan)
{
    struct tf_record *record = &scan->record;
    do {
        while (tf_decode(&scan->flush->image, &scan->cursor, record)) {
            if (record->kind == TF_KIND_CALL)
                continue;
            scan->place = (struct tf_record_place){scan->next_bin - 1, scan->next_nth++};
            memset(record->fields + record->count, 0,
                   (TF_MAX_FIELDS - record->count) * sizeof *record->fields);
            uint64_t start = record->end - record->span;
            scan->counts = tf_record_counts(scan->flush, start, record->end) &&
                           tf_sieve_passes(&scan->sieve, start, record->end, false);
            if (scan->unfiltered || scan->counts)
                return true;
        }
    } while (open_next_bin(scan));
    return false;
}
