/* Escapes any bytes for a JSON string, one character at a time, so that a writer can stream. */
#ifndef TF_BASE_JSON_STRING_H
#define TF_BASE_JSON_STRING_H

#include <stdio.h>
#include <string.h>

#include "base/utf8.h"

#define TF_JSON_ESCAPE_SIZE 8

/* Takes the next character off `*text`, which is not empty, writes its JSON form to `out` and
 * returns the length of that. A byte that is not UTF-8 becomes the text \xNN, since JSON has no way
 * to hold it. The caller writes the quotes around the string. */
static inline size_t tf_json_escape(const char **text, char out[TF_JSON_ESCAPE_SIZE])
{
    const char *character = *text;
    size_t length = tf_utf8_length(character);
    uint8_t byte = (uint8_t)*character;
    *text += length ? length : 1;
    if (!length)
        return (size_t)snprintf(out, TF_JSON_ESCAPE_SIZE, "\\\\x%02x", byte);
    if (byte < ' ')
        return (size_t)snprintf(out, TF_JSON_ESCAPE_SIZE, "\\u%04x", byte);
    if (byte == '"' || byte == '\\')
        return (size_t)snprintf(out, TF_JSON_ESCAPE_SIZE, "\\%c", byte);
    memcpy(out, character, length);
    return length;
}

#endif
