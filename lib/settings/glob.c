#include "settings/glob.h"

#include <string.h>

/* Returns what follows a class such as [:digit:] at `pattern`, or null if there is none. */
static const char *match_class(const char *pattern, unsigned char c, bool *found)
{
    static const struct {
        const char *name;
        const char *spans; /* first and last of each */
    } classes[] = {
        {"[:alpha:]", "azAZ"},   {"[:digit:]", "09"},     {"[:alnum:]", "azAZ09"},
        {"[:upper:]", "AZ"},     {"[:lower:]", "az"},     {"[:xdigit:]", "09afAF"},
        {"[:blank:]", "  \t\t"}, {"[:space:]", "  \t\r"}, {"[:punct:]", "!/:@[`{~"},
        {"[:print:]", " ~"},     {"[:graph:]", "!~"},     {"[:cntrl:]", "\x01\x1f\x7f\x7f"},
    };
    for (size_t i = 0; *pattern == '[' && i < sizeof classes / sizeof *classes; i++) {
        size_t length = strlen(classes[i].name);
        if (strncmp(pattern, classes[i].name, length) != 0)
            continue;
        for (const char *span = classes[i].spans; *span; span += 2)
            *found |= c >= span[0] && c <= span[1];
        return pattern + length;
    }
    return NULL;
}

static unsigned char take(const char **pattern)
{
    if (**pattern == '\\' && (*pattern)[1])
        ++*pattern;
    return (unsigned char)*(*pattern)++;
}

/* Returns what follows the set at `pattern`, or null if its bracket is never closed. */
static const char *match_set(const char *pattern, unsigned char c, bool *matches)
{
    bool negated = pattern[1] == '!' || pattern[1] == '^';
    bool found = false;
    pattern += 1 + negated;
    for (const char *first = pattern; *pattern != ']' || pattern == first;) {
        if (!*pattern)
            return NULL;
        const char *after_class = match_class(pattern, c, &found);
        if (after_class) {
            pattern = after_class;
            continue;
        }
        unsigned char low = take(&pattern);
        unsigned char high = low;
        if (*pattern == '-' && pattern[1] && pattern[1] != ']') {
            pattern++;
            high = take(&pattern);
        }
        found |= c >= low && c <= high;
    }
    *matches = found != negated;
    return pattern + 1;
}

/* Returns the rest of the pattern if its first element, which is no star, matches `c`. */
static const char *match_one(const char *pattern, unsigned char c)
{
    bool matches = false;
    if (!*pattern)
        return NULL;
    if (*pattern == '?')
        return pattern + 1;
    const char *after_set = *pattern == '[' ? match_set(pattern, c, &matches) : NULL;
    if (after_set)
        return matches ? after_set : NULL;
    return take(&pattern) == c ? pattern : NULL;
}

/* Only the latest star is ever tried again, so no pattern takes exponential time. */
bool tf_glob_match(const char *pattern, const char *text, size_t length)
{
    const char *after_star = NULL;
    size_t star_end = 0;
    for (size_t at = 0; at < length;) {
        if (*pattern == '*') {
            after_star = ++pattern;
            star_end = at;
            if (!*pattern)
                return true;
        } else if ((pattern = match_one(pattern, (unsigned char)text[at]))) {
            at++;
        } else if (after_star) {
            pattern = after_star;
            at = ++star_end;
        } else {
            return false;
        }
    }
    return !pattern[strspn(pattern, "*")];
}

bool tf_glob_make_literal(char *pattern)
{
    for (const char *in = pattern; *in; take(&in))
        if (*in == '*' || *in == '?' || *in == '[')
            return false;
    char *out = pattern;
    for (const char *in = pattern; *in;)
        *out++ = (char)take(&in);
    *out = '\0';
    return true;
}
