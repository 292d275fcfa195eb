/* Writes JSON as a stream, since a profile can be far larger than the memory that the flush may
 * use, and a JSON library would build it there. Every rank writes its share of one file, and the
 * shares follow each other in rank order.
 *
 * `key` is null inside an array. Commas are placed as needed. */
#ifndef TF_FLUSH_JSON_JSON_H
#define TF_FLUSH_JSON_JSON_H

#include <stdio.h>

#include "flush/state/state.h"

#define TF_JSON_BUFFER_SIZE 1024U

struct tf_json {
    struct tf_funnel funnel;
    struct tf_flush *flush;
    FILE *file; /* on rank 0 */
    bool comma; /* a value came before */
    /* Up to this depth, each value has a line of its own. */
    unsigned line_depth;
    unsigned depth;
    size_t used;
    char buffer[TF_JSON_BUFFER_SIZE];
};

/* Both are collective. `name` is that of a file in the output directory. */
void tf_json_start(struct tf_json *json, struct tf_flush *flush, const char *name);
void tf_json_finish(struct tf_json *json);

/* `bracket` is one of { [ and of } ]. Closing the outermost ends the line. */
void tf_json_open(struct tf_json *json, const char *key, char bracket);
void tf_json_close(struct tf_json *json, char bracket);

void tf_json_string(struct tf_json *json, const char *key, const char *text);
void tf_json_uint(struct tf_json *json, const char *key, uint64_t value);
void tf_json_real(struct tf_json *json, const char *key, double value);
void tf_json_bool(struct tf_json *json, const char *key, bool value);
/* A value that is JSON already, such as "null". */
void tf_json_literal(struct tf_json *json, const char *key, const char *literal);

#endif
