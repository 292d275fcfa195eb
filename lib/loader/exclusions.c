#include "loader/exclusions.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "loader/functions.h"
#include "process/excluded.h"
#include "process/warnings.h"
#include "settings/filter.h"

struct exclusions {
    struct tf_excluded *ranges;
    size_t capacity;
    void *files; /* a search tree of struct judged_file */
    bool saw_file, out_of_memory;
};

struct judged_file {
    const char *path;
    bool excluded;
};

static struct tf_filter *filter;

bool tf_exclusions_load(const char *path, struct tf_error error)
{
    if (path[0])
        filter = tf_filter_load(path, error);
    return !path[0] || filter;
}

static int by_path(const void *a, const void *b)
{
    return strcmp(((const struct judged_file *)a)->path, ((const struct judged_file *)b)->path);
}

/* Score-P's GCC plugin resolves symbolic links and its other hooks do not, so a rule may match
 * either form. The later rule wins. */
static bool judge_file(const char *path)
{
    char *real = path[0] == '/' ? realpath(path, NULL) : NULL;
    uint32_t rule = tf_filter_file_rule(filter, path),
             real_rule = tf_filter_file_rule(filter, real);
    free(real);
    return tf_rule_excludes(MAX(rule, real_rule));
}

/* Asks the file system once for each file. */
static bool excludes_file(struct exclusions *found, const char *path)
{
    struct judged_file **known = tfind(&(struct judged_file){path, false}, &found->files, by_path);
    if (known)
        return (*known)->excluded;
    bool excluded = judge_file(path);
    size_t size = strlen(path) + 1;
    struct judged_file *file = malloc(sizeof *file + size);
    if (file)
        *file = (struct judged_file){memcpy(file + 1, path, size), excluded};
    if (file && !tsearch(file, &found->files, by_path))
        free(file);
    return excluded; // NOLINT(clang-analyzer-unix.Malloc): the tree owns it
}

/* The last rule that matches any of the function's aliases decides. */
static bool excludes_name(const struct tf_symbol *symbol)
{
    uint32_t last = tf_filter_name_rule(filter, symbol->name, symbol->mangled);
    for (size_t i = 0; i < symbol->name_count; i++) {
        const struct tf_symbol_name *other = &symbol->names[i];
        if (strcmp(other->mangled, symbol->mangled) == 0 && strcmp(other->name, symbol->name) == 0)
            continue;
        uint32_t rule = tf_filter_name_rule(filter, other->name, other->mangled);
        last = MAX(last, rule);
    }
    return tf_rule_excludes(last);
}

static void gather(const struct tf_symbol *symbol, void *context)
{
    struct exclusions *found = context;
    found->saw_file |= symbol->file[0] != '\0';
    if (!excludes_file(found, symbol->file) && !excludes_name(symbol))
        return;
    struct tf_excluded *ranges = found->ranges;
    size_t count = ranges ? ranges->count : 0;
    if (!ranges || count == found->capacity) {
        size_t capacity = 2 * count + 64;
        ranges = realloc(found->ranges, sizeof *ranges + capacity * sizeof *ranges->list);
        if (!ranges) {
            found->out_of_memory = true;
            return;
        }
        found->ranges = ranges;
        found->capacity = capacity;
    }
    ranges->list[count].low = symbol->start;
    ranges->list[count].high = symbol->start + MAX(symbol->size, 1);
    ranges->count = count + 1;
}

void tf_exclusions_add(struct tf_loaded *loaded)
{
    /* A library that is opened again keeps its ranges. */
    if (!filter || loaded->filtered)
        return;
    loaded->filtered = true;
    if (tf_filter_warning(filter))
        tf_warn("%s", tf_filter_warning(filter));
    struct exclusions found = {0};
    bool with_files = tf_filter_needs_files(filter);
    if (tf_functions_each(loaded, with_files, gather, &found) && with_files && !found.saw_file)
        tf_warn("the filter's rules for files do not apply to %s: compile it with -g",
                loaded->path);
    tdestroy(found.files, free);
    if (found.out_of_memory)
        tf_warn("the filter applies only to a part of %s: out of memory", loaded->path);
    if (found.ranges)
        tf_excluded_add(loaded, found.ranges);
}
