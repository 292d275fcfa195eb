#include "base/strbuf.h"

#include <stdarg.h>

#include "base/assert.h"

struct tf_strbuf tf_strbuf_in(char *bytes, size_t size)
{
    bytes[0] = '\0';
    return (struct tf_strbuf){bytes, 0, size, false};
}

void tf_strbuf_add(struct tf_strbuf *text, const char *more)
{
    TF_ASSERT(text->length < text->size);
    while (*more && text->length + 1 < text->size)
        text->bytes[text->length++] = *more++;
    text->bytes[text->length] = '\0';
    text->cut_off |= *more != '\0';
}

void tf_strbuf_add_number(struct tf_strbuf *text, uint64_t number)
{
    char digits[21];
    char *first = digits + sizeof digits - 1;
    *first = '\0';
    do
        *--first = (char)('0' + number % 10);
    while (number /= 10);
    tf_strbuf_add(text, first);
}

bool tf_strbuf_printf(struct tf_strbuf *text, const char *format, ...)
{
    va_list rest;
    va_start(rest, format);
    for (; *format; format++) {
        if (*format != '%') {
            tf_strbuf_add(text, (char[]){*format, '\0'});
        } else if (*++format == 's') {
            tf_strbuf_add(text, va_arg(rest, const char *));
        } else {
            bool is_long = *format == 'l';
            format += is_long;
            TF_ASSERT(*format == 'u');
            tf_strbuf_add_number(text,
                                 is_long ? va_arg(rest, unsigned long) : va_arg(rest, unsigned));
        }
    }
    va_end(rest);
    return !text->cut_off;
}
