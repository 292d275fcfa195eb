#include "flush/json/json.h"

#include <math.h>
#include <string.h>

#include "base/assert.h"
#include "base/json_string.h"
#include "flush/state/directory.h"

static void write_piece(void *context, const void *piece, size_t size)
{
    struct tf_json *json = context;
    if (!json->flush->error[0] && fwrite(piece, 1, size, json->file) != size)
        tf_flush_fail(json->flush, "%m");
}

void tf_json_start(struct tf_json *json, struct tf_flush *flush, const char *name)
{
    *json = (struct tf_json){.funnel = {&flush->tree, write_piece, json, {0}}, .flush = flush};
    if (flush->tree.rank == 0)
        json->file = tf_staging_open(flush, name);
}

void tf_json_finish(struct tf_json *json)
{
    tf_funnel_put(&json->funnel, json->buffer, json->used);
    tf_funnel_close(&json->funnel);
    tf_staging_close(json->flush, json->file);
}

static void put(struct tf_json *json, const char *bytes, size_t size)
{
    TF_ASSERT(size <= TF_JSON_BUFFER_SIZE);
    if (size > TF_JSON_BUFFER_SIZE - json->used) {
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

void tf_json_literal(struct tf_json *json, const char *key, const char *literal)
{
    begin_value(json, key);
    put_word(json, literal);
}

/* Most of a profile is numbers, and printf would be most of its cost. */
void tf_json_uint(struct tf_json *json, const char *key, uint64_t value)
{
    char digits[20];
    size_t at = sizeof digits;
    /* Only a damaged image has larger ones, and many parsers refuse them. */
    value = MIN(value, INT64_MAX);
    do
        digits[--at] = (char)('0' + value % 10);
    while (value /= 10);
    begin_value(json, key);
    put(json, digits + at, sizeof digits - at);
}

void tf_json_real(struct tf_json *json, const char *key, double value)
{
    char number[32];
    snprintf(number, sizeof number, "%.6g", value);
    tf_json_literal(json, key, isfinite(value) ? number : "null");
}

void tf_json_bool(struct tf_json *json, const char *key, bool value)
{
    tf_json_literal(json, key, value ? "true" : "false");
}
