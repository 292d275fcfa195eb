#include "settings/units.h"

#include <stddef.h>

#include "settings/text.h"

#define MAX_EXPONENT 99
#define MAX_DIGITS 64

struct unit {
    const char *names[6];
    uint64_t factor;
};

static const struct unit size_units[] = {
    {{"", "b", "byte", "bytes"}, 1},        {{"k", "kb", "kib", "ki"}, 1ULL << 10},
    {{"m", "mb", "mib", "mi"}, 1ULL << 20}, {{"g", "gb", "gib", "gi"}, 1ULL << 30},
    {{"t", "tb", "tib", "ti"}, 1ULL << 40}, {{NULL}, 0},
};

/* The micro sign, and the Greek letter in both cases, which look alike. */
static const struct unit time_units[] = {
    {{"ns", "nsec"}, 1},
    {{"us", "usec", "\u00b5s", "\u03bcs", "\u039cs"}, 1000},
    {{"ms", "msec"}, 1000000},
    {{"s", "sec", "second", "seconds"}, 1000000000},
    {{"m", "min", "minute", "minutes"}, 60 * 1000000000ULL},
    {{"h", "hour", "hours"}, 3600 * 1000000000ULL},
    {{"d", "day", "days"}, 86400 * 1000000000ULL},
    {{NULL}, 0},
};

static const char *scan_exponent(const char *text, int *exponent)
{
    if (*text != 'e' && *text != 'E')
        return text;
    const char *digit = text + 1 + (text[1] == '-' || text[1] == '+');
    if (!tf_is_digit(*digit))
        return text;
    int value = 0;
    for (; tf_is_digit(*digit); digit++)
        if ((value = value * 10 + (*digit - '0')) > MAX_EXPONENT)
            return NULL;
    *exponent += text[1] == '-' ? -value : value;
    return digit;
}

const char *tf_scan_number(const char *text, long double *number)
{
    long double value = 0;
    int digits = 0;
    int exponent = 0;
    for (bool fraction = false; tf_is_digit(*text) || (*text == '.' && !fraction); text++) {
        if (*text == '.') {
            fraction = true;
            continue;
        }
        if (++digits > MAX_DIGITS)
            return NULL;
        value = value * 10 + (*text - '0');
        exponent -= fraction;
    }
    if (!digits || !(text = scan_exponent(text, &exponent)))
        return NULL;
    long double scale = 1;
    for (int i = 0; i < exponent || i < -exponent; i++)
        scale *= 10;
    *number = exponent < 0 ? value / scale : value * scale;
    return text;
}

/* Also the no-break spaces that text pasted from a document has between number and unit. */
static const char *skip_space(const char *text)
{
    const char *rest = tf_after_word(text, "\u00a0");
    if (!rest)
        rest = tf_after_word(text, "\u202f");
    return tf_skip_blanks(rest ? rest : text);
}

static bool is_only(const char *text, const char *word)
{
    const char *rest = tf_after_word(skip_space(text), word);
    return rest && !*skip_space(rest);
}

static bool to_whole(long double value, uint64_t *whole)
{
    if (value >= 0x1p63L)
        return false;
    *whole = (uint64_t)(value + 0.5L);
    return *whole != 0 || value == 0; /* 0 often means "off" */
}

static bool parse_with_unit(const char *text, const struct unit *units, uint64_t *result)
{
    long double number;
    if (!(text = tf_scan_number(skip_space(text), &number)))
        return false;
    if (number == 0 && is_only(text, ""))
        return to_whole(0, result);
    for (const struct unit *unit = units; unit->factor; unit++)
        for (const char *const *name = unit->names; *name; name++)
            if (is_only(text, *name))
                return to_whole(number * (long double)unit->factor, result);
    return false;
}

bool tf_parse_size(const char *text, uint64_t *bytes)
{
    return parse_with_unit(text, size_units, bytes);
}

bool tf_parse_time(const char *text, uint64_t *ns)
{
    return parse_with_unit(text, time_units, ns);
}

bool tf_parse_count(const char *text, uint64_t *count)
{
    long double number;
    text = tf_scan_number(skip_space(text), &number);
    return text && is_only(text, "") && to_whole(number, count) && (long double)*count == number;
}

bool tf_parse_share(const char *text, double *share)
{
    long double number;
    text = tf_scan_number(skip_space(text), &number);
    if (!text || !is_only(text, "%"))
        return false;
    *share = (double)(number / 100);
    return true;
}

bool tf_parse_switch(const char *text, bool *on)
{
    static const char *const words[] = {"no",   "yes", "off", "on", "false",
                                        "true", "0",   "1",   "n",  "y"};
    for (size_t i = 0; i < sizeof words / sizeof *words; i++)
        if (is_only(text, words[i])) {
            *on = i % 2;
            return true;
        }
    return false;
}
