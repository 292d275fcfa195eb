/* Validates UTF-8, whatever the program's locale is. Needs no libc. */
#ifndef TF_BASE_UTF8_H
#define TF_BASE_UTF8_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Whether `byte` is the second or a later one of a character: text must not be cut before it. */
static inline bool tf_utf8_continues(char byte)
{
    return (byte & 0xc0) == 0x80;
}

/* The length in bytes of the character at `text`, or 0 if no valid one starts there. Overlong
 * forms, surrogates and code points above U+10FFFF are not valid. Reads no further than a zero. */
static inline size_t tf_utf8_length(const char *text)
{
    static const uint32_t lowest[] = {0, 0, 0x80, 0x800, 0x10000};
    uint8_t lead = (uint8_t)text[0];
    if (lead < 0x80)
        return 1;
    if (lead < 0xc0 || lead >= 0xf8)
        return 0;
    size_t length = lead >= 0xf0 ? 4 : lead >= 0xe0 ? 3 : 2;
    uint32_t code = lead & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if (!tf_utf8_continues(text[i]))
            return 0;
        code = code << 6 | ((uint8_t)text[i] & 0x3fU);
    }
    bool surrogate = code >= 0xd800 && code < 0xe000;
    return code >= lowest[length] && code <= 0x10ffff && !surrogate ? length : 0;
}

#endif
