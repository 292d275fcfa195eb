#include "common/json_writer.h"

#include <inttypes.h>
#include <math.h>

#include "common/text.h"

static void new_line(const struct tf_json_writer *json, unsigned indent)
{
    fprintf(json->file, "\n%*s", 2 * (int)indent, "");
}

static void begin_value(struct tf_json_writer *json, const char *key)
{
    if (json->comma)
        fputc(',', json->file);
    if (json->depth > 0 && json->depth <= json->line_depth)
        new_line(json, json->depth);
    else if (json->comma)
        fputc(' ', json->file);
    if (key)
        fprintf(json->file, "\"%s\": ", key);
    json->comma = true;
}

void tf_emit_open(struct tf_json_writer *json, const char *key, char bracket)
{
    begin_value(json, key);
    fputc(bracket, json->file);
    json->depth++;
    json->comma = false;
}

void tf_emit_close(struct tf_json_writer *json, char bracket)
{
    if (json->comma && json->depth <= json->line_depth)
        new_line(json, json->depth - 1);
    fputc(bracket, json->file);
    json->comma = --json->depth > 0;
    if (json->depth == 0)
        fputc('\n', json->file);
}

void tf_emit_text(struct tf_json_writer *json, const char *key, const char *text)
{
    begin_value(json, key);
    tf_put_json_text(json->file, text);
}

void tf_emit_count(struct tf_json_writer *json, const char *key, uint64_t count)
{
    begin_value(json, key);
    fprintf(json->file, "%" PRIu64, count);
}

void tf_emit_ns(struct tf_json_writer *json, const char *key, double ns)
{
    begin_value(json, key);
    fprintf(json->file, "%.0f", ns > 0 && isfinite(ns) ? ns : 0);
}

void tf_emit_real(struct tf_json_writer *json, const char *key, double value)
{
    begin_value(json, key);
    if (isfinite(value))
        fprintf(json->file, "%.15g", value);
    else
        fputs("null", json->file);
}

void tf_emit_bool(struct tf_json_writer *json, const char *key, bool value)
{
    begin_value(json, key);
    fputs(value ? "true" : "false", json->file);
}

void tf_emit_null(struct tf_json_writer *json, const char *key)
{
    begin_value(json, key);
    fputs("null", json->file);
}
