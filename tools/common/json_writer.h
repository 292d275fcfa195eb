/* Writes JSON as a stream, so that a document takes no memory however large it is, and names may
 * hold any bytes. `key` is null inside an array. Commas are placed as needed. */
#ifndef TF_COMMON_JSON_WRITER_H
#define TF_COMMON_JSON_WRITER_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Set the first two, and leave the rest zero. */
struct tf_json_writer {
    FILE *file;
    unsigned line_depth; /* up to this depth, each value has a line of its own */
    unsigned depth;
    bool comma; /* a value came before */
};

/* `bracket` is one of { [ and of } ]. Closing the outermost ends the line. */
void tf_emit_open(struct tf_json_writer *json, const char *key, char bracket);
void tf_emit_close(struct tf_json_writer *json, char bracket);

void tf_emit_text(struct tf_json_writer *json, const char *key, const char *text);
void tf_emit_count(struct tf_json_writer *json, const char *key, uint64_t count);
/* Rounded to a whole number, and 0 at least. */
void tf_emit_ns(struct tf_json_writer *json, const char *key, double ns);
/* Null if it is not finite. */
void tf_emit_real(struct tf_json_writer *json, const char *key, double value);
void tf_emit_bool(struct tf_json_writer *json, const char *key, bool value);
void tf_emit_null(struct tf_json_writer *json, const char *key);

#endif
