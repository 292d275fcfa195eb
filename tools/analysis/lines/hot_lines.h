/* Divides each function's exclusive time among its lines and loops, by where its samples fell. All
 * of these times are estimates. */
#ifndef TF_LINES_HOT_LINES_H
#define TF_LINES_HOT_LINES_H

#include "analysis/lines/hot_loops.h"
#include "read/source/source.h"

/* Why some time has no lines, or no text that can be trusted. */
struct tf_lines_gap {
    uint64_t time;
    char *lack, *advice; /* sentences */
};

struct tf_hot_source {
    struct tf_source_file file;
    char *warning; /* why its text is missing or may be wrong, as a sentence; or null */
};

struct tf_hot_lines {
    uint64_t samples;
    struct tf_source_places places;
    TF_ARRAY(const struct tf_source_line *) lines; /* those with time, the heaviest first */
    tf_loop_list loops;
    TF_ARRAY(struct tf_hot_source) sources; /* as places.files; read only if they have time */
    TF_ARRAY(struct tf_lines_gap) gaps;     /* the heaviest first */
};

/* Files that have moved are looked for in `directories`: see read/source/search.h. */
struct tf_hot_lines tf_find_hot_lines(const struct tf_profile *profile,
                                      const struct tf_words *directories);

/* The path that the compiler knew, or "". */
static inline const char *tf_scope_file(const struct tf_hot_lines *hot, uint32_t scope)
{
    uint32_t file = hot->places.scopes.at[scope].file;
    return file == TF_NONE ? "" : hot->places.files.texts.at[file];
}

const char *tf_scope_name(const struct tf_hot_lines *hot, const struct tf_profile *profile,
                          uint32_t scope);

/* As tf_source_line. */
char *tf_scope_text(const struct tf_hot_lines *hot, uint32_t scope, uint32_t line);

void tf_hot_lines_free(struct tf_hot_lines *hot);

#endif
