#include "flush/json/json.h"

#include <errno.h>
#include <math.h>
#include <string.h>

#include "base/assert.h"
#include "base/json_string.h"
#include "flush/state/directory.h"

static void write_piece(void *context, const void *piece, size_t size)
{
    struct tf_json *json = context;
    if (!json->error && fwrite(piece, 1, size, json->file) != size)
        json->error = errno ? errno : EIO;
}

void tf_json_start(struct tf_json *json, struct tf_flush *flush, const char *name)
{
    char path[PATH_MAX];
    *json = (struct tf_json){.funnel = {&flush->tree, write_piece, json, {0}}};
    if (!tf_staging_path(flush, name, path))
        json->error = ENAMETOOLONG;
    else if (flush->tree.rank == 0 && !(json->file = fopen(path, "ae")))
        json->error = errno;
}

void tf_json_finish(struct tf_json *json, struct tf_flush *flush)
{
    tf_funnel_put(&json->funnel, json->buffer, json->used);
    tf_funnel_close(&json->funnel);
    if (json->file && fclose(json->file) != 0 && !json->error)
        json->error = errno;
    if (json->error)
        tf_flush_fail(flush, "%s", strerror(json->error));
}

static void put(struct tf_json *json, const char *bytes, size_t size)
{
    TF_ASSERT(size <= sizeof json->buffer);
    if (size > sizeof json->buffer - json->used) {
        tf_funnel_put(&json->funnel, json->buffer, json->used);
        json->used = 0;
    }
    memcpy(json->buffer + json->used, bytes, size);
    json->used += size;
}

static void put_word(struct tf_json *json, const char *word)
{
    put(json, word, strlen(word));
}

static void put_string(struct tf_json *json, const char *text)
{
    put_word(json, "\"");
    while (*text) {
        char escaped[TF_JSON_ESCAPE_SIZE];
        put(json, escaped, tf_json_escape(&text, escaped));
    }
    put_word(json, "\"");
}

static void new_line(struct tf_json *json)
{
    put_word(json, "\n");
    for (unsigned i = 0; i < json->depth; i++)
        put_word(json, "  ");
}

static void begin_value(struct tf_json *json, const char *key)
{
    if (json->comma)
        put_word(json, ",");
    if (json->depth && json->depth <= json->line_depth)
        new_line(json);
    else if (json->comma && json->line_depth)
        put_word(json, " ");
    if (key) {
        put_string(json, key);
        put_word(json, json->line_depth ? ": " : ":");
    }
    json->comma = true;
}

void tf_json_open(struct tf_json *json, const char *key, char bracket)
{
    begin_value(json, key);
    put(json, &bracket, 1);
    json->depth++;
    json->comma = false;
}

void tf_json_close(struct tf_json *json, char bracket)
{
    TF_ASSERT(json->depth > 0);
    if (json->depth-- <= json->line_depth && json->comma)
        new_line(json);
    put(json, &bracket, 1);
    json->comma = json->depth > 0;
    if (!json->depth)
        put_word(json, "\n");
}

void tf_json_string(struct tf_json *json, const char *key, const char *text)
{
    begin_value(json, key);
    put_string(json, text);
}

/* Most of a profile is numbers, and printf would be most of its cost. */
static void put_number(struct tf_json *json, uint64_t value)
{
    char digits[20];
    size_t at = sizeof digits;
    do
        digits[--at] = (char)('0' + value % 10);
    while (value /= 10);
    put(json, digits + at, sizeof digits - at);
}

void tf_json_uint(struct tf_json *json, const char *key, uint64_t value)
{
    begin_value(json, key);
    /* Only a damaged image has larger ones, and many parsers refuse them. */
    put_number(json, value < INT64_MAX ? value : INT64_MAX);
}

void tf_json_int(struct tf_json *json, const char *key, int64_t value)
{
    begin_value(json, key);
    if (value < 0)
        put_word(json, "-");
    put_number(json, value < 0 ? -(uint64_t)value : (uint64_t)value);
}

void tf_json_real(struct tf_json *json, const char *key, double value)
{
    char number[32];
    snprintf(number, sizeof number, "%.6g", value);
    begin_value(json, key);
    put_word(json, isfinite(value) ? number : "null");
}

void tf_json_bool(struct tf_json *json, const char *key, bool value)
{
    begin_value(json, key);
    put_word(json, value ? "true" : "false");
}

void tf_json_null(struct tf_json *json, const char *key)
{
    begin_value(json, key);
    put_word(json, "null");
}
