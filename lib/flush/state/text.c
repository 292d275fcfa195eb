#include "flush/state/text.h"

#include <stdio.h>

#include "base/utf8.h"

const char *tf_clean_text(struct tf_bytes *clean, const char *text, bool one_line)
{
    clean->size = 0;
    while (*text && clean->size + 4 <= TF_MAX_TEXT) {
        size_t run = 0;
        while (text[run] >= ' ' && text[run] < 0x7f && clean->size + run < TF_MAX_TEXT)
            run++;
        if (!run && !(one_line && (uint8_t)*text < 0x80))
            run = tf_utf8_length(text);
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
