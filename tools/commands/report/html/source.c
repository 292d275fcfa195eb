#include "commands/report/html/source.h"

#include <stdlib.h>
#include <sys/param.h>

#include "commands/report/html/values.h"

#define SOURCE_BYTES 1500000U
#define MOST_FUNCTIONS 200U
#define MOST_LISTINGS 40U /* of one function: its own, and those of what was inlined */
#define MOST_GAPS 8U
#define LONGEST_TEXT 1200U

/* Of a longer function, only the heaviest lines are shown, with those around them. */
#define LONGEST_WHOLE 600U
#define MOST_HOT_LINES 120U
#define CONTEXT 2U

struct listing {
    uint32_t scope;
    const struct tf_source_scope *at;
    uint64_t time, function_time;
    TF_ARRAY(const struct tf_source_line *) lines; /* those with time */
};

static int by_total(const void *left, const void *right)
{
    const struct tf_source_line *a = *(const struct tf_source_line *const *)left;
    const struct tf_source_line *b = *(const struct tf_source_line *const *)right;
    TF_ORDER_BY(b->total, a->total);
    TF_ORDER_BY(a->number, b->number);
    return 0;
}

static int by_number(const void *left, const void *right)
{
    TF_ORDER_BY(*(const uint32_t *)left, *(const uint32_t *)right);
    return 0;
}

typedef TF_ARRAY(uint32_t) line_numbers;

/* Rising, and each once. Without the text of the file, only the lines that have time. */
static line_numbers lines_to_show(const struct listing *listing, uint32_t length)
{
    line_numbers numbers = {0};
    uint32_t first = listing->at->first ?: UINT32_MAX, last = listing->at->last;
    TF_EACH (line, listing->lines) {
        first = MIN(first, (*line)->number ?: UINT32_MAX);
        last = MAX(last, (*line)->number);
    }
    bool whole = first <= last && last <= length && last - first < LONGEST_WHOLE;
    for (uint32_t line = first; whole && line <= MIN(last + CONTEXT, length); line++)
        *TF_APPEND(numbers) = line;
    for (size_t i = 0; !whole && i < MIN(listing->lines.count, MOST_HOT_LINES); i++) {
        uint64_t line = listing->lines.at[i]->number, around = line <= length ? CONTEXT : 0;
        for (uint64_t near = line - MIN(line, around); line && near <= line + around; near++)
            if (near == line || (near && near <= length))
                *TF_APPEND(numbers) = (uint32_t)near;
    }
    tf_sort(numbers.at, numbers.count, sizeof *numbers.at, by_number);
    size_t count = 0;
    TF_EACH (number, numbers)
        if (!count || *number != numbers.at[count - 1])
            numbers.at[count++] = *number;
    numbers.count = count;
    return numbers;
}

static json_t *list_rows(const struct tf_hot_lines *hot, const struct listing *listing)
{
    const struct tf_source_file *file = &hot->sources.at[listing->at->file].file;
    line_numbers numbers = lines_to_show(listing, tf_source_length(file));
    json_t *rows = tf_page_pack("[]");
    TF_EACH (number, numbers) {
        uint32_t line = tf_map_get(&hot->places.line_at, tf_pair(listing->scope, *number));
        char *text = tf_source_line(file, *number);
        tf_page_add(rows, tf_page_pack(
                              "[o o o]", tf_page_count(*number),
                              tf_page_count(line == TF_NONE ? 0 : hot->places.lines.at[line].total),
                              tf_page_text(text ?: "", LONGEST_TEXT)));
        free(text);
    }
    free(numbers.at);
    return rows;
}

static json_t *describe_listing(const struct tf_profile *profile, const struct tf_hot_lines *hot,
                                const struct listing *listing)
{
    const struct tf_hot_source *source = &hot->sources.at[listing->at->file];
    json_t *loops = tf_page_pack("[]");
    TF_EACH (loop, hot->loops)
        if (loop->scope == listing->scope)
            tf_page_add(loops, tf_page_pack("[o o o]", tf_page_count(loop->first),
                                            tf_page_count(loop->last), tf_page_count(loop->time)));
    return tf_page_pack("{sb so so so so so so}", "inlined", listing->at->is_inlined, "name",
                        tf_page_text(tf_scope_name(hot, profile, listing->scope), LONGEST_TEXT),
                        "file", tf_page_text(source->file.path, LONGEST_TEXT), "warning",
                        tf_page_text(source->warning ?: "", LONGEST_TEXT), "time",
                        tf_page_count(listing->time), "rows", list_rows(hot, listing), "loops",
                        loops);
}

/* The heaviest function first; in each its own text, and then the heaviest that were inlined. */
static int by_function(const void *left, const void *right)
{
    const struct listing *a = left, *b = right;
    TF_ORDER_BY(b->function_time, a->function_time);
    TF_ORDER_BY(a->at->function, b->at->function);
    TF_ORDER_BY(a->at->is_inlined, b->at->is_inlined);
    TF_ORDER_BY(b->time, a->time);
    TF_ORDER_BY(a->scope, b->scope);
    return 0;
}

/* One for each scope. */
static struct listing *sorted_listings(const struct tf_profile *profile,
                                       const struct tf_source_places *places)
{
    struct listing *all = tf_allocate(places->scopes.count, sizeof *all);
    TF_EACH (line, places->lines) {
        all[line->scope].time += line->total;
        if (line->total)
            *TF_APPEND(all[line->scope].lines) = line;
    }
    for (uint32_t i = 0; i < places->scopes.count; i++) {
        all[i].scope = i;
        all[i].at = &places->scopes.at[i];
        all[i].function_time = profile->functions.at[all[i].at->function].exclusive;
        tf_sort((void *)all[i].lines.at, all[i].lines.count, sizeof *all[i].lines.at, by_total);
    }
    tf_sort(all, places->scopes.count, sizeof *all, by_function);
    return all;
}

static json_t *list_functions(const struct tf_catalog *catalog, const struct tf_hot_lines *hot,
                              uint64_t *left_out)
{
    size_t count = hot->places.scopes.count, bytes = 0;
    struct listing *all = sorted_listings(catalog->profile, &hot->places);
    json_t *functions = tf_page_pack("[]");
    for (size_t at = 0; at < count;) {
        uint32_t function = all[at].at->function, region = tf_catalog_entry(catalog, function);
        bool has_room = region != catalog->others && json_array_size(functions) < MOST_FUNCTIONS;
        bool has_source = false;
        json_t *listings = tf_page_pack("[]");
        for (; at < count && all[at].at->function == function; at++) {
            if (!all[at].time || all[at].at->file == TF_NONE)
                continue;
            has_source = true;
            if (!has_room || json_array_size(listings) == MOST_LISTINGS)
                continue;
            json_t *listing = describe_listing(catalog->profile, hot, &all[at]);
            size_t size = tf_page_dump(listing, NULL);
            if ((has_room = bytes + size <= SOURCE_BYTES)) {
                tf_page_add(listings, json_incref(listing));
                bytes += size;
            }
            json_decref(listing);
        }
        if (json_array_size(listings))
            tf_page_add(functions, tf_page_pack("{so sO}", "region", tf_page_count(region),
                                                "listings", listings));
        else
            *left_out += has_source;
        json_decref(listings);
    }
    for (size_t i = 0; i < count; i++)
        free((void *)all[i].lines.at);
    free(all);
    return functions;
}

json_t *tf_page_source(const struct tf_catalog *catalog, const struct tf_hot_lines *hot)
{
    uint64_t left_out = 0;
    json_t *functions = list_functions(catalog, hot, &left_out), *gaps = tf_page_pack("[]");
    for (size_t i = 0; i < MIN(hot->gaps.count, MOST_GAPS); i++)
        tf_page_add(gaps,
                    tf_page_pack("{so so so}", "time", tf_page_count(hot->gaps.at[i].time), "lack",
                                 tf_page_text(hot->gaps.at[i].lack, LONGEST_TEXT), "advice",
                                 tf_page_text(hot->gaps.at[i].advice, LONGEST_TEXT)));
    return tf_page_pack("{so so so so}", "samples", tf_page_count(hot->samples), "functions",
                        functions, "leftOut", tf_page_count(left_out), "gaps", gaps);
}
