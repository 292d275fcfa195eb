#include "commands/report/html/values.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "base/utf8.h"
#include "common/command.h"
#include "common/text.h"

#define ESCAPED_ANGLE "\\u003c"

void tf_varints_add(tf_varints *varints, uint64_t number)
{
    for (; number >= 128; number >>= 7)
        *TF_APPEND(*varints) = (uint8_t)(number | 128);
    *TF_APPEND(*varints) = (uint8_t)number;
}

void tf_varints_add_signed(tf_varints *varints, int64_t number)
{
    tf_varints_add(varints, number < 0 ? ~((uint64_t)number << 1) : (uint64_t)number << 1);
}

json_t *tf_varints_take(tf_varints *varints)
{
    static const char digits[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";
    char *text = tf_allocate(varints->count / 3 + 1, 4);
    size_t length = 0;
    unsigned bits = 0, held = 0;
    TF_EACH (byte, *varints) {
        bits = bits << 8 | *byte;
        for (held += 8; held >= 6; held -= 6)
            text[length++] = digits[bits >> (held - 6) & 63];
    }
    if (held)
        text[length++] = digits[bits << (6 - held) & 63];
    json_t *value = tf_need(json_stringn_nocheck(text, length));
    free(text);
    free(varints->at);
    *varints = (tf_varints){0};
    return value;
}

static char *printable(const char *text)
{
    char *copy = NULL;
    size_t length;
    FILE *file = tf_need(open_memstream(&copy, &length));
    tf_put_line_text(file, text, "");
    fclose(file);
    return tf_need(copy);
}

static size_t size_of(char byte)
{
    return byte == '<' ? strlen(ESCAPED_ANGLE) : byte == '"' || byte == '\\' ? 2 : 1;
}

size_t tf_page_text_size(const char *text)
{
    char *copy = printable(text);
    size_t size = 0;
    for (const char *at = copy; *at; at++)
        size += size_of(*at);
    free(copy);
    return size;
}

json_t *tf_page_text(const char *text, size_t limit)
{
    char *copy = printable(text), *end = copy;
    for (size_t size = 0; *end && (size < limit || tf_utf8_continues(*end)); end++)
        size += size_of(*end);
    json_t *value = json_sprintf("%.*s%s", (int)(end - copy), copy, *end ? "…" : "");
    free(copy);
    return tf_need(value);
}

json_t *tf_page_count(uint64_t count)
{
    return tf_need(json_integer(count > INT64_MAX ? INT64_MAX : (json_int_t)count));
}

json_t *tf_page_real(double value)
{
    return isfinite(value) ? tf_need(json_real(value)) : json_null();
}

json_t *tf_page_pack(const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    json_t *value = json_vpack_ex(NULL, 0, format, arguments);
    va_end(arguments);
    return tf_need(value);
}

void tf_page_set(json_t *object, const char *key, json_t *value)
{
    tf_need(json_object_set_new(object, key, value) == 0 ? object : NULL);
}

void tf_page_add(json_t *array, json_t *value)
{
    tf_need(json_array_append_new(array, value) == 0 ? array : NULL);
}

struct dump {
    FILE *file;
    size_t size;
};

static void put(struct dump *dump, const char *text, size_t size)
{
    if (dump->file)
        fwrite(text, 1, size, dump->file);
    dump->size += size;
}

static int put_escaped(const char *text, size_t size, void *dump)
{
    const char *end = text + size;
    for (const char *angle; (angle = memchr(text, '<', (size_t)(end - text))); text = angle + 1) {
        put(dump, text, (size_t)(angle - text));
        put(dump, ESCAPED_ANGLE, strlen(ESCAPED_ANGLE));
    }
    put(dump, text, (size_t)(end - text));
    return 0;
}

size_t tf_page_dump(const json_t *value, FILE *file)
{
    struct dump dump = {file, 0};
    int failed =
        json_dump_callback(value, put_escaped, &dump, JSON_COMPACT | JSON_REAL_PRECISION(4));
    tf_need(failed ? NULL : &dump);
    return dump.size;
}
