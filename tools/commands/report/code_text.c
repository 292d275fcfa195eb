#include "commands/report/code_text.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "analysis/libraries.h"
#include "analysis/outside.h"
#include "settings/text.h"

#define NAME_WIDTH 46
#define TEXT_WIDTH 76
#define MOST_LIBRARIES 12
#define MOST_LINES 10
#define MOST_LOOPS 10
#define MOST_GAPS 4
#define LEAST_LINE_SHARE 0.001
#define LEAST_SHARE 0.01 /* of a loop, of a gap, and of the time in no function */

#define TIME_AND_SHARE "%11s %7s"
#define LINE_INDENT 21
#define LOOP_INDENT 33

struct code_printer {
    const struct tf_profile *profile;
    const struct tf_hot_lines *hot;
    bool all;
    double whole; /* as in the table of functions */
};

static struct code_printer printer_for(const struct tf_profile *profile, bool all)
{
    return (struct code_printer){profile, .all = all,
                                 .whole = fmax((double)tf_whole_time(profile), 1)};
}

static void print_time(const struct code_printer *printer, uint64_t time, bool estimated)
{
    printf(TIME_AND_SHARE, tf_phrase("%s%s", estimated ? "~" : "", tf_time((double)time).text).text,
           tf_phrase("%.1f %%", 100 * (double)time / printer->whole).text);
}

static void print_name(const struct code_printer *printer, const char *name)
{
    tf_put_line_text(stdout, printer->all ? name : tf_short_name(name, NAME_WIDTH).text, "");
}

static void print_path(const struct code_printer *printer, const char *path)
{
    tf_put_line_text(stdout, printer->all ? path : basename(path), "");
}

static void print_rest(size_t count, size_t shown)
{
    if (count > shown)
        printf("  and %s more; --all lists them\n", tf_count(count - shown).text);
}

void tf_print_libraries(const struct tf_profile *profile, bool all)
{
    struct code_printer printer = printer_for(profile, all);
    tf_library_list rows = tf_time_by_library(profile);
    size_t shown = 0;
    printf("\nExclusive time by library, summed over ranks and threads\n" TIME_AND_SHARE
           "  library: its heaviest function\n",
           "exclusive", "share");
    for (; shown < rows.count && (all || shown < MOST_LIBRARIES); shown++) {
        const struct tf_library_time *row = &rows.at[shown];
        const char *heaviest = profile->functions.at[row->heaviest].name;
        print_time(&printer, row->exclusive, row->estimated);
        fputs("  ", stdout);
        tf_put_line_text(stdout, row->module && all ? row->module->path : row->name, "");
        fputs(row->module && row->module->stripped ? " (stripped)" : "", stdout);
        if (heaviest != row->name) {
            fputs(": ", stdout);
            print_name(&printer, heaviest);
        }
        putchar('\n');
    }
    print_rest(rows.count, shown);
    for (unsigned which = 0; which < TF_OUTSIDE_N; which++) {
        struct tf_outside outside = tf_time_outside(profile, which);
        if (outside.time && (all || (double)outside.time >= LEAST_SHARE * printer.whole)) {
            print_time(&printer, outside.time, outside.estimated);
            printf("  %s\n", outside.name);
        }
    }
    free(rows.at);
}

/* "a.c:3 in f", or "a.c:3-9 in f". */
static void print_place(const struct code_printer *printer, uint32_t scope, uint32_t first,
                        uint32_t last)
{
    print_path(printer, tf_scope_file(printer->hot, scope));
    if (!first)
        fputs(" (no line)", stdout);
    else if (last > first)
        printf(":%u-%u", first, last);
    else
        printf(":%u", first);
    fputs(" in ", stdout);
    print_name(printer, tf_scope_name(printer->hot, printer->profile, scope));
}

static void print_source(const struct code_printer *printer, int indent, uint32_t scope,
                         uint32_t line)
{
    char *text = tf_scope_text(printer->hot, scope, line);
    if (!text)
        return;
    const char *start = text + strspn(text, " ");
    size_t length = strlen(start);
    if (!printer->all && length > TEXT_WIDTH)
        for (length = TEXT_WIDTH - 3; (start[length] & 0xc0) == 0x80;)
            length--;
    printf("%*s| %.*s%s\n", indent, "", (int)length, start, start[length] ? "..." : "");
    free(text);
}

static bool is_system_header(const char *path)
{
    return tf_starts_with(path, "/usr/include/") || strstr(path, "/include/c++/");
}

/* The inlined calls from `site` out to `end`, which is left out. Of a long chain this shows the
 * nearest, the nearest in the user's own code, and the last. */
static void print_callers(const struct code_printer *printer, int indent, uint32_t site,
                          uint32_t end)
{
    const struct tf_source_places *places = &printer->hot->places;
    bool has_own = false, skipped = false;
    for (uint32_t at = site, next; at != TF_NONE && at != end; at = next) {
        const struct tf_source_line *line = tf_line_of(places, at);
        const char *file = tf_scope_file(printer->hot, line->scope);
        bool first_own = !has_own && !is_system_header(file);
        has_own |= first_own;
        next = places->sites.at[at].caller;
        if (!printer->all && at != site && !first_own && next != TF_NONE && next != end) {
            skipped = true;
            continue;
        }
        printf("%*s%s into ", indent, "", at == site ? "inlined" : skipped ? "    ..." : "       ");
        print_name(printer, tf_scope_name(printer->hot, printer->profile, line->scope));
        fputs(" at ", stdout);
        print_path(printer, file);
        fputs(line->number ? tf_phrase(":%u\n", line->number).text : "\n", stdout);
        skipped = false;
    }
}

/* Names the construct or region that has the time, if that is not the function around the code. */
static void print_owner(const struct code_printer *printer, int indent, uint32_t scope,
                        uint32_t caller)
{
    const struct tf_source_places *places = &printer->hot->places;
    const char *owner = printer->profile->functions.at[places->scopes.at[scope].function].name;
    for (; strcmp(tf_scope_name(printer->hot, printer->profile, scope), owner) != 0;
         caller = places->sites.at[caller].caller) {
        if (caller == TF_NONE) {
            printf("%*swithin ", indent, "");
            print_name(printer, owner);
            putchar('\n');
            return;
        }
        scope = tf_line_of(places, caller)->scope;
    }
}

static void print_line(const struct code_printer *printer, const struct tf_source_line *line)
{
    const struct tf_source_site *site = &printer->hot->places.sites.at[line->heaviest_site];
    print_time(printer, line->time, true);
    fputs("  ", stdout);
    print_place(printer, line->scope, line->number, 0);
    putchar('\n');
    print_source(printer, LINE_INDENT + 2, line->scope, line->number);
    print_callers(printer, LINE_INDENT + 2, site->caller, TF_NONE);
    if (line->sites > 1)
        printf("%*s(%.0f %% of its time; the rest is at %s)\n", LINE_INDENT + 2, "",
               floor(100 * (double)site->time / (double)line->time),
               tf_plural(line->sites - 1, "other place").text);
    print_owner(printer, LINE_INDENT + 2, line->scope, site->caller);
}

static void print_hot_lines(const struct code_printer *printer)
{
    const struct tf_hot_lines *hot = printer->hot;
    size_t count = 0, shown = 0;
    TF_EACH (line, hot->lines) {
        if (!*tf_scope_file(hot, (*line)->scope))
            continue;
        count++;
        if (printer->all ||
            (shown < MOST_LINES && (double)(*line)->time >= LEAST_LINE_SHARE * printer->whole)) {
            if (shown++ == 0)
                printf(TIME_AND_SHARE "  line\n", "exclusive", "share");
            print_line(printer, *line);
        }
    }
    print_rest(shown ? count : 0, shown);
}

static void print_gaps(const struct code_printer *printer)
{
    const char *advice = "";
    size_t count = 0, shown = 0;
    TF_EACH (gap, printer->hot->gaps) {
        double share = (double)gap->time / printer->whole;
        bool matters = printer->all || share >= LEAST_SHARE || !printer->hot->lines.count;
        count += matters;
        if (!matters || (!printer->all && shown == MOST_GAPS))
            continue;
        shown++;
        fputs(gap->time ? tf_phrase("  - For %.1f %% of the time. ", 100 * share).text : "  ",
              stdout);
        tf_put_line_text(stdout, gap->lack, "");
        if (strcmp(advice, gap->advice) != 0) {
            fputs(gap->time ? "\n    " : " ", stdout);
            tf_put_line_text(stdout, advice = gap->advice, "");
        }
        putchar('\n');
    }
    print_rest(count, shown);
}

static void print_loop(const struct code_printer *printer, const struct tf_hot_loop *loop)
{
    const struct tf_hot_lines *hot = printer->hot;
    int indent = 2 * (int)loop->depth;
    print_time(printer, loop->time, true);
    printf(" %11s  %*s",
           loop->own_time ? tf_phrase("~%s", tf_time((double)loop->own_time).text).text : "-",
           indent, "");
    if (loop->scope == TF_NONE) {
        print_path(printer, printer->profile->modules.at[loop->module].path);
        printf("+0x%" PRIx64 "-0x%" PRIx64 " in ", loop->low, loop->high);
        print_name(printer, printer->profile->functions.at[loop->function].name);
        putchar('\n');
        return;
    }
    print_place(printer, loop->scope, loop->first, loop->last);
    putchar('\n');
    print_source(printer, LOOP_INDENT + indent, loop->scope, loop->first);
    print_callers(printer, LOOP_INDENT + indent, loop->caller,
                  loop->outer == TF_NONE ? TF_NONE : hot->loops.at[loop->outer].caller);
    if (loop->outer == TF_NONE)
        print_owner(printer, LOOP_INDENT, loop->scope, loop->caller);
}

/* The least time of a loop that is shown. One that is shown has those around it shown too. */
static uint64_t least_loop_time(const struct code_printer *printer)
{
    uint64_t heaviest[MOST_LOOPS + 1] = {0};
    TF_EACH (loop, printer->hot->loops) {
        size_t at = MOST_LOOPS;
        if (loop->time <= heaviest[at])
            continue;
        for (; at > 0 && heaviest[at - 1] < loop->time; at--)
            heaviest[at] = heaviest[at - 1];
        heaviest[at] = loop->time;
    }
    double least = fmin(LEAST_SHARE * printer->whole, (double)heaviest[0]);
    return printer->all ? 0 : (uint64_t)fmax(least, (double)heaviest[MOST_LOOPS - 1]);
}

static void print_hot_loops(const struct code_printer *printer)
{
    uint64_t least = least_loop_time(printer);
    size_t shown = 0;
    if (!printer->hot->loops.count)
        return;
    printf("\nHot loops, without the calls that they make\n" TIME_AND_SHARE " %11s  loop\n", "time",
           "share", "own");
    TF_EACH (loop, printer->hot->loops) {
        if (loop->time >= least && (printer->all || shown < 2 * (size_t)MOST_LOOPS)) {
            print_loop(printer, loop);
            shown++;
        }
    }
    print_rest(printer->hot->loops.count, shown);
}

void tf_print_lines(const struct tf_analysis *analysis, bool all)
{
    struct code_printer printer = printer_for(analysis->profile, all);
    printer.hot = &analysis->lines;
    if (printer.hot->samples)
        printf("\nHot lines, estimated from %s of all ranks and threads\n",
               tf_plural(printer.hot->samples, "sample").text);
    else
        puts("\nHot lines");
    print_hot_lines(&printer);
    print_gaps(&printer);
    print_hot_loops(&printer);
}
