#include "settings/units.h"

#include <errno.h>
#include <float.h>
#include <locale.h>
#include <stdlib.h>

#include "settings/text.h"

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

const char *tf_scan_number(const char *text, long double *number)
{
    /* strtold would also take a sign, "inf", "nan" and hexadecimal. */
    if (!tf_is_digit(text[*text == '.']))
        return NULL;
    *number = 0;
    if (tf_after_word(text, "0x"))
        return text + 1;
    char *end;
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL); /* static in glibc: it cannot fail */
    errno = 0;
    *number = strtold_l(text, &end, plain);
    bool in_range = errno == 0 && *number <= DBL_MAX;
    freelocale(plain);
    return in_range ? end : NULL;
}

/* Also the no-break spaces that text pasted from a document has between number and unit. */
static const char *skip_space(const char *text)
{
    const char *rest = tf_after_word(text, "\u00a0");
    if (!rest)
        rest = tf_after_word(text, "\u202f");
    return tf_skip_blanks(rest ? rest : text);
}

/* Whether `text` holds `word` and nothing else but blanks. */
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
    return *whole != 0 || value == 0; /* rounding must not give 0, which often means "off" */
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
