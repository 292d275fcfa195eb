/* The profile as a table, by RFC 4180: a row for each rank, or thread, and function. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/utf8.h"
#include "commands/export/formats.h"

struct csv_row {
    uint32_t function;
    bool has_calls;     /* else only samples know of it */
    uint32_t estimated; /* enum tf_node_flags */
    uint64_t calls, inclusive, exclusive;
};

struct csv_table {
    FILE *file;
    const struct tf_profile *profile;
    bool per_thread;
    TF_ARRAY(struct csv_row) rows; /* of the rank or thread at hand */
    uint32_t *positions;           /* by function: its index in `rows`, if that row is its own */
    struct csv_row *written;       /* by function: the sums of all rows so far */
};

/* A spreadsheet takes a cell for a formula by its first character, whatever the quotes. An
 * apostrophe prevents that. Text that begins with one gets another, so a script can undo it. */
static void put_cell(FILE *file, const char *text)
{
    fputs(*text && strchr("=+-@' \t\r\n", *text) ? "\"'" : "\"", file);
    while (*text) {
        size_t length = tf_utf8_length(text);
        if (length == 0)
            fprintf(file, "\\x%02x", (unsigned char)*text);
        else if (*text == '"')
            fputs("\"\"", file);
        else
            fwrite(text, 1, length, file);
        text += length ? length : 1;
    }
    fputs("\",", file);
}

/* From the column `function` on. */
static void put_figures(const struct csv_table *table, const struct csv_row *row)
{
    const struct tf_profile_function *function = &table->profile->functions.at[row->function];
    put_cell(table->file, function->name);
    put_cell(table->file, function->file);
    fprintf(table->file, "%.0" PRIu32 ",%s,%" PRIu32 ",", function->line,
            tf_class_name(function->class_), row->function);
    if (row->has_calls)
        fprintf(table->file, "%" PRIu64, row->calls);
    fprintf(table->file, ",%" PRIu64 ",%" PRIu64 ",%s,%d,%d\r\n", row->inclusive, row->exclusive,
            row->has_calls ? row->estimated & TF_ESTIMATED_CALLS ? "1" : "0" : "",
            !!(row->estimated & TF_ESTIMATED_INCLUSIVE),
            !!(row->estimated & TF_ESTIMATED_EXCLUSIVE));
}

static struct csv_row *row_of(struct csv_table *table, uint32_t function)
{
    uint32_t *position = &table->positions[function];
    if (*position >= table->rows.count || table->rows.at[*position].function != function) {
        *position = (uint32_t)table->rows.count;
        TF_APPEND(table->rows)->function = function;
    }
    return &table->rows.at[*position];
}

static void add_thread(struct csv_table *table, const struct tf_profile_thread *thread)
{
    TF_EACH (path, thread->paths) {
        const struct tf_profile_function *function = &table->profile->functions.at[path->function];
        struct csv_row *row = row_of(table, path->function);
        /* A function's total can be exact although its split over the paths is not. */
        row->estimated |= path->flags & function->estimated;
        row->has_calls |= !(path->flags & TF_NODE_SAMPLED);
        row->calls += path->calls;
        row->inclusive += path->flags & TF_PATH_RECURSIVE ? 0 : path->inclusive;
        row->exclusive += path->exclusive;
    }
}

static int by_exclusive_time(const void *left, const void *right)
{
    const struct csv_row *a = left, *b = right;
    TF_ORDER_BY(b->exclusive, a->exclusive);
    TF_ORDER_BY(a->function, b->function);
    return 0;
}

/* Writes the rows and forgets them. */
static void put_rows(struct csv_table *table, const struct tf_profile_rank *rank,
                     const struct tf_profile_thread *thread)
{
    tf_sort(table->rows.at, table->rows.count, sizeof *table->rows.at, by_exclusive_time);
    TF_EACH (row, table->rows) {
        fprintf(table->file, "%td,", rank - table->profile->ranks.at);
        put_cell(table->file, rank->host);
        if (thread) {
            fprintf(table->file, "%" PRIu32 ",", thread->index);
            put_cell(table->file, thread->name);
        }
        put_figures(table, row);
        table->written[row->function].calls += row->calls;
        table->written[row->function].inclusive += row->inclusive;
    }
    table->rows.count = 0;
}

/* Calls that the profile counts for the whole job, but has on no thread's paths. */
static void put_remainders(const struct csv_table *table)
{
    TF_EACH (function, table->profile->functions) {
        uint32_t index = (uint32_t)(function - table->profile->functions.at);
        const struct csv_row *written = &table->written[index];
        if (function->calls <= written->calls)
            continue;
        struct csv_row rest = {
            .function = index,
            .has_calls = true,
            .calls = function->calls - written->calls,
            .inclusive = function->inclusive - MIN(written->inclusive, function->inclusive),
            .estimated = function->throttled ? TF_ESTIMATED_CALLS | TF_ESTIMATED_INCLUSIVE : 0};
        fputs(table->per_thread ? ",,,," : ",,", table->file);
        put_figures(table, &rest);
    }
}

void tf_write_csv(FILE *file, const struct tf_profile *profile, const struct tf_ranges *ranks,
                  bool per_thread)
{
    struct csv_table table = {.file = file,
                              .profile = profile,
                              .per_thread = per_thread,
                              .positions = tf_allocate(profile->functions.count, sizeof(uint32_t)),
                              .written =
                                  tf_allocate(profile->functions.count, sizeof(struct csv_row))};
    bool has_all = true;
    fprintf(file,
            "rank,host,%sfunction,file,line,class,region,calls,inclusive_ns,exclusive_ns,"
            "calls_estimated,inclusive_estimated,exclusive_estimated\r\n",
            per_thread ? "thread,thread_name," : "");
    TF_EACH (rank, profile->ranks) {
        if (!tf_ranges_contain(ranks, (uint64_t)(rank - profile->ranks.at))) {
            has_all = false;
            continue;
        }
        TF_EACH (thread, rank->threads) {
            if (thread->counts)
                add_thread(&table, thread);
            if (per_thread)
                put_rows(&table, rank, thread);
        }
        put_rows(&table, rank, NULL);
    }
    if (has_all)
        put_remainders(&table);
    free(table.rows.at);
    free(table.positions);
    free(table.written);
}
