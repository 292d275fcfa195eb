#include "common/text.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "base/json_string.h"
#include "base/utf8.h"
#include "common/cxx_name.h"

/* Of the place in a construct's name, if all of the construct's own is to stay. */
#define LEAST_TAIL 16

struct tf_phrase tf_phrase(const char *format, ...)
{
    struct tf_phrase phrase;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(phrase.text, sizeof phrase.text, format, arguments);
    va_end(arguments);
    return phrase;
}

static struct tf_phrase three_digits(double value, const char *unit)
{
    return tf_phrase("%.*f %s", fabs(value) < 9.995 ? 2 : fabs(value) < 99.95, value, unit);
}

struct tf_phrase tf_time(double ns)
{
    double size = fabs(ns);
    if (size < 999.5)
        return tf_phrase("%.0f ns", ns);
    if (size < 999.5e3)
        return three_digits(ns / 1e3, "us");
    if (size < 999.5e6)
        return three_digits(ns / 1e6, "ms");
    if (size < 600e9)
        return three_digits(ns / 1e9, "s");
    if (size < 3600e9)
        return three_digits(ns / 60e9, "min");
    double minutes = round(size / 60e9);
    return tf_phrase("%s%.0f h %02.0f min", ns < 0 ? "-" : "", floor(minutes / 60),
                     fmod(minutes, 60));
}

struct tf_phrase tf_moment(double ns, double step)
{
    if (step >= ns / 50)
        return tf_time(ns);
    return tf_phrase("%.*f s", (int)fmin(9, fmax(0, ceil(log10(2e9 / fmax(step, 1))))), ns / 1e9);
}

struct tf_phrase tf_exact_time(uint64_t ns)
{
    return tf_phrase("%" PRIu64 ".%09" PRIu64 "s", ns / 1000000000, ns % 1000000000);
}

struct tf_phrase tf_size(double bytes)
{
    static const char *const units[] = {"B", "KiB", "MiB", "GiB", "TiB"};
    unsigned unit = 0;
    for (; fabs(bytes) >= 1024 && unit < 4; unit++)
        bytes /= 1024;
    return bytes == floor(bytes) ? tf_phrase("%.0f %s", bytes, units[unit])
                                 : three_digits(bytes, units[unit]);
}

struct tf_phrase tf_count(uint64_t count)
{
    return count < 1000 ? tf_phrase("%" PRIu64, count)
                        : tf_phrase("%s,%03" PRIu64, tf_count(count / 1000).text, count % 1000);
}

struct tf_phrase tf_plural(uint64_t count, const char *noun)
{
    return tf_phrase("%s %s%s", tf_count(count).text, noun, count == 1 ? "" : "s");
}

/* The length of the character at `text`, or 0 if it is not valid or a C0 or C1 control character.
 */
static size_t printable_length(const char *text)
{
    size_t length = tf_utf8_length(text);
    uint8_t lead = (uint8_t)text[0];
    bool control = lead < 0x20 || lead == 0x7f || (lead == 0xc2 && (uint8_t)text[1] < 0xa0);
    return control ? 0 : length;
}

/* The length of `name` without its last parenthesis and what follows that. */
static size_t before_parameters(const char *name)
{
    const char *close = strrchr(name, ')');
    size_t depth = 0;
    if (close && !strstr(close, "::"))
        for (const char *c = close; c > name; c--)
            if ((depth += (size_t)(*c == ')') - (size_t)(*c == '(')) == 0)
                return (size_t)(c - name);
    return strlen(name);
}

/* The ":120" that ends the name of a construct, or "". It tells those of one function apart. */
static const char *line_in(const char *rest, size_t width)
{
    const char *line = strrchr(rest, ':');
    return line && strlen(line) < width / 2 && !line[1 + strspn(line + 1, "0123456789")] ? line
                                                                                         : "";
}

struct tf_phrase tf_short_name(const char *name, size_t width)
{
    size_t length = strlen(name) > width ? before_parameters(name) : strlen(name);
    const char *line = line_in(name + length, width);
    width -= strlen(line);
    char *bare = length > width && (strstr(name, "::") || strchr(name + 1, '<'))
                     ? tf_bare_cxx_name(name, length, width)
                     : NULL;
    if (bare)
        length = strlen(name = bare);
    struct tf_phrase phrase = tf_phrase("%.*s%s", (int)length, name, line);
    if (length > width) {
        const char *site = strstr(name, " @ ");
        size_t construct = site ? (size_t)(site - name) + strlen(" @ ") : width;
        size_t head = construct + LEAST_TAIL < width ? construct : (width - 3) / 2,
               tail = length - (width - 3 - head);
        while (head > 0 && tf_utf8_continues(name[head]))
            head--;
        while (tail < length && tf_utf8_continues(name[tail]))
            tail++;
        phrase =
            tf_phrase("%.*s...%.*s%s", (int)head, name, (int)(length - tail), name + tail, line);
    }
    free(bare);
    for (char *c = phrase.text; *c;) {
        size_t bytes = printable_length(c);
        if (bytes == 0)
            *c++ = '?';
        c += bytes;
    }
    return phrase;
}

void tf_put_name(FILE *file, const char *name, size_t width)
{
    if (width == SIZE_MAX)
        tf_put_line_text(file, name, "");
    else
        fputs(tf_short_name(name, width).text, file);
}

void tf_put_line_text(FILE *file, const char *text, const char *reserved)
{
    while (*text) {
        size_t length = printable_length(text);
        if (length == 0)
            fprintf(file, "\\x%02x", (unsigned char)*text);
        else if (strchr(reserved, *text))
            fputc('_', file);
        else
            fwrite(text, 1, length, file);
        text += length ? length : 1;
    }
}

void tf_put_json_text(FILE *file, const char *text)
{
    fputc('"', file);
    for (char escaped[TF_JSON_ESCAPE_SIZE]; *text;)
        fwrite(escaped, 1, tf_json_escape(&text, escaped), file);
    fputc('"', file);
}
