#include "settings/patterns.h"

#include <fnmatch.h>
#include <locale.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "base/array.h"
#include "base/sorted.h"

static bool is_escape(const char *at)
{
    return at[0] == '\\' && at[1];
}

bool tf_pattern_make_literal(char *pattern)
{
    for (const char *in = pattern; *in; in += 1 + is_escape(in))
        if (*in == '*' || *in == '?' || *in == '[')
            return false;
    char *out = pattern;
    for (const char *in = pattern; *in; *out++ = *in++)
        in += is_escape(in);
    *out = '\0';
    return true;
}

bool tf_patterns_add(struct tf_patterns *patterns, struct tf_pattern pattern)
{
    struct tf_pattern *grown = tf_grow(patterns->at, patterns->count, sizeof pattern);
    if (!grown)
        return false;
    patterns->at = grown;
    patterns->at[patterns->count++] = pattern;
    patterns->literal_count += pattern.literal;
    return true;
}

static int compare(const void *left, const void *right)
{
    const struct tf_pattern *a = left, *b = right;
    if (a->literal != b->literal)
        return a->literal ? -1 : 1;
    int order = strcmp(a->text, b->text);
    return order ? order : tf_compare(a->number, b->number);
}

void tf_patterns_sort(struct tf_patterns *patterns)
{
    if (patterns->count)
        qsort(patterns->at, patterns->count, sizeof *patterns->at, compare);
}

static int compare_text(const char *text, struct tf_span span)
{
    int order = strncmp(text, span.text, span.length);
    return order ? order : text[span.length] != '\0';
}

static uint32_t find_literal(const struct tf_patterns *patterns, struct tf_span form, uint32_t best,
                             uint32_t before)
{
    uint32_t low = 0;
    for (uint32_t high = patterns->literal_count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        int order = compare_text(patterns->at[middle].text, form);
        if (order < 0 || (order == 0 && patterns->at[middle].number < before))
            low = middle + 1;
        else
            high = middle;
    }
    if (low && compare_text(patterns->at[low - 1].text, form) == 0)
        return MAX(best, patterns->at[low - 1].number);
    return best;
}

static uint32_t find_glob(const struct tf_patterns *patterns, struct tf_span form, uint32_t best,
                          uint32_t before)
{
    /* A form may be the front of a longer string, and fnmatch needs a whole one. */
    char small[1024];
    char *name = form.length < sizeof small ? small : malloc(form.length + 1);
    if (!name)
        return best;
    *(char *)mempcpy(name, form.text, form.length) = '\0';
    /* glibc has a static object for the C locale, so this neither allocates nor fails. */
    locale_t plain = newlocale(LC_ALL_MASK, "C", NULL), previous = uselocale(plain);
    for (uint32_t i = patterns->literal_count; i < patterns->count; i++) {
        const struct tf_pattern *glob = &patterns->at[i];
        /* A name pasted from a report matches itself, whatever brackets it holds. */
        if (glob->number > best && glob->number < before &&
            (fnmatch(glob->text, name, 0) == 0 || strcmp(glob->text, name) == 0))
            best = glob->number;
    }
    uselocale(previous);
    freelocale(plain);
    if (name != small)
        free(name);
    return best;
}

uint32_t tf_patterns_find(const struct tf_patterns *patterns, struct tf_name_forms forms,
                          uint32_t best, uint32_t before)
{
    for (unsigned i = 0; i < forms.count; i++) {
        best = find_literal(patterns, forms.at[i], best, before);
        if (patterns->literal_count < patterns->count)
            best = find_glob(patterns, forms.at[i], best, before);
    }
    return best;
}
