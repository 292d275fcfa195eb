#include "runtime/exclusions.h"

#include <stdlib.h>

#include "record/excluded.h"
#include "record/notes.h"
#include "services/functions.h"
#include "settings/filter.h"

struct gathering {
    struct tf_excluded *ranges;
    size_t capacity;
    bool saw_file, out_of_memory;
};

static struct tf_filter *filter;

bool tf_exclusions_load(const char *path, char *error, size_t error_size)
{
    if (path[0])
        filter = tf_filter_load(path, (struct tf_error){error, error_size});
    return !path[0] || filter;
}

static void gather(const struct tf_symbol *symbol, void *context)
{
    struct gathering *gathering = context;
    gathering->saw_file |= symbol->file[0] != '\0';
    if (!tf_filter_excludes(filter, symbol->file, symbol->name, symbol->mangled))
        return;
    struct tf_excluded *ranges = gathering->ranges;
    size_t count = ranges ? ranges->count : 0;
    if (!ranges || count == gathering->capacity) {
        size_t capacity = 2 * count + 64;
        ranges = realloc(gathering->ranges, sizeof *ranges + capacity * sizeof *ranges->list);
        if (!ranges) {
            gathering->out_of_memory = true;
            return;
        }
        gathering->ranges = ranges;
        gathering->capacity = capacity;
    }
    ranges->list[count].low = symbol->start;
    ranges->list[count].high = symbol->start + (symbol->size ? symbol->size : 1);
    ranges->count = count + 1;
}

void tf_exclusions_add(struct tf_loaded *loaded)
{
    /* One that is opened again at the same place has been looked at. */
    if (!filter || loaded->filtered)
        return;
    loaded->filtered = true;
    struct gathering gathering = {NULL, 0, false, false};
    bool with_files = tf_filter_needs_files(filter);
    if (tf_functions_each(loaded, with_files, gather, &gathering) && with_files &&
        !gathering.saw_file)
        tf_warn("the filter's rules for files do not apply to %s: compile it with -g",
                loaded->path);
    if (gathering.out_of_memory)
        tf_warn("the filter applies only to a part of %s: out of memory", loaded->path);
    if (gathering.ranges)
        tf_excluded_add(loaded, gathering.ranges);
}
