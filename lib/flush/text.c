#include "flush/text.h"

#include <stdio.h>

size_t tf_character_length(const char *text)
{
    static const uint32_t lowest[] = {0, 0, 0x80, 0x800, 0x10000};
    const uint8_t *bytes = (const uint8_t *)text;
    if (bytes[0] < 0x80)
        return 1;
    if (bytes[0] < 0xc0 || bytes[0] >= 0xf8)
        return 0;
    size_t length = bytes[0] >= 0xf0 ? 4 : bytes[0] >= 0xe0 ? 3 : 2;
    uint32_t code = bytes[0] & (0x7fU >> length);
    for (size_t i = 1; i < length; i++) {
        if ((bytes[i] & 0xc0) != 0x80)
            return 0;
        code = code << 6 | (bytes[i] & 0x3fU);
    }
    bool surrogate = code >= 0xd800 && code < 0xe000;
    return code >= lowest[length] && code <= 0x10ffff && !surrogate ? length : 0;
}

const char *tf_clean_text(struct tf_bytes *clean, const char *text, bool one_line)
{
    clean->size = 0;
    while (*text && clean->size + 4 <= TF_MAX_TEXT) {
        size_t run = 0;
        while (text[run] >= ' ' && text[run] < 0x7f && clean->size + run < TF_MAX_TEXT)
            run++;
        if (!run && !(one_line && (uint8_t)*text < 0x80))
            run = tf_character_length(text);
        if (run) {
            tf_bytes_add(clean, text, run);
            text += run;
        } else {
            char escape[5];
            snprintf(escape, sizeof escape, "\\x%02x", (uint8_t)*text++);
            tf_bytes_add(clean, escape, 4);
        }
    }
    if (!tf_bytes_add(clean, "", 1))
        return "";
    clean->size--;
    return (const char *)clean->data;
}
