#include "settings/ranges.h"

#include "base/array.h"
#include "base/sorted.h"
#include "settings/text.h"

#define MAX_DIGITS 18

static const char *scan_whole(const char *text, uint64_t *number)
{
    size_t digits = strspn(text, "0123456789");
    if (!digits || digits > MAX_DIGITS)
        return NULL;
    *number = strtoull(text, NULL, 10);
    return tf_skip_blanks(text + digits);
}

static const char *scan_range(const char *text, uint64_t lowest, struct tf_range *range)
{
    *range = (struct tf_range){lowest, TF_ENDLESS};
    const char *rest = tf_after_word(text, "all");
    if (rest)
        return tf_skip_blanks(rest);
    if (!(text = scan_whole(text, &range->first)) || range->first < lowest)
        return NULL;
    rest = *text == '-' ? text + 1 : tf_after_word(text, "\u2013"); /* an en dash */
    if (!rest) {
        range->last = range->first;
        return text;
    }
    rest = tf_skip_blanks(rest);
    if (tf_is_digit(*rest))
        rest = scan_whole(rest, &range->last);
    return range->last >= range->first ? rest : NULL;
}

static int compare(const void *left, const void *right)
{
    const struct tf_range *a = left, *b = right;
    return tf_compare(a->first, b->first);
}

static void merge(struct tf_ranges *ranges)
{
    qsort(ranges->at, ranges->count, sizeof *ranges->at, compare);
    struct tf_range *kept = ranges->at;
    for (struct tf_range *next = kept + 1; next < ranges->at + ranges->count; next++) {
        if (kept->last != TF_ENDLESS && next->first > kept->last + 1)
            *++kept = *next;
        else if (next->last > kept->last)
            kept->last = next->last;
    }
    ranges->count = (size_t)(kept - ranges->at) + 1;
}

bool tf_ranges_parse(struct tf_ranges *ranges, const char *text, uint64_t lowest)
{
    text = tf_skip_blanks(text);
    do {
        struct tf_range *grown = tf_grow(ranges->at, ranges->count, sizeof *grown);
        if (!grown)
            return false;
        ranges->at = grown;
        if (!(text = scan_range(text, lowest, &ranges->at[ranges->count])))
            return false;
        ranges->count++;
        text = tf_skip_blanks(text + (*text == ','));
    } while (*text);
    merge(ranges);
    return true;
}

bool tf_ranges_equal(const struct tf_ranges *a, const struct tf_ranges *b)
{
    return a->count == b->count &&
           (!a->count || memcmp(a->at, b->at, a->count * sizeof *a->at) == 0);
}

void tf_ranges_free(struct tf_ranges *ranges)
{
    free(ranges->at);
    *ranges = (struct tf_ranges){0};
}
