#include "settings/name.h"

#include <stdbool.h>
#include <string.h>

/* Steps back from a closing bracket before `end` to the one that opens it. 0 if there is none. */
static size_t opening(const char *name, size_t end, char open, char close)
{
    size_t depth = 0;
    while (end--) {
        depth += name[end] == close;
        if (name[end] == open && --depth == 0)
            return end;
    }
    return 0;
}

/* Where the parameter list starts, with the ABI tags before it. 0 if there is none. */
static size_t parameters_start(const char *name, size_t length)
{
    const char *close = memrchr(name, ')', length);
    if (!close || (close[1] && close[1] != ' '))
        return 0; /* as in "(anonymous namespace)::f" */
    if (strstr(close, "omp_"))
        return 0; /* "f() [clone .omp_outlined]" is a parallel region in f, not a call of f */
    size_t start = opening(name, (size_t)(close - name) + 1, '(', ')');
    if (start && name[start - 1] == ' ')
        return 0; /* a user's region, such as "solve (phase 1)" */
    while (start && name[start - 1] == ']') {
        size_t tag = opening(name, start, '[', ']');
        if (strncmp(name + tag, "[abi:", 5) != 0)
            break;
        start = tag;
    }
    return start;
}

/* Only templates show their return type. It ends at the last blank outside all brackets. */
static size_t return_type_end(const char *name, size_t length)
{
    size_t end = 0;
    int depth = 0;
    if (name[length - 1] != '>')
        return 0;
    for (size_t i = 0; i < length; i++) {
        bool starts_word = i == 0 || name[i - 1] == ' ' || name[i - 1] == ':';
        if (!depth && starts_word && strncmp(name + i, "operator", 8) == 0)
            break;
        depth += (name[i] == '<' || name[i] == '(') - (name[i] == '>' || name[i] == ')');
        if (!depth && name[i] == ' ' && strncmp(name + i, " const::", 8) != 0)
            end = i + 1;
    }
    return end;
}

struct tf_name_forms tf_name_whole(const char *text)
{
    if (!text || !*text)
        return (struct tf_name_forms){0};
    return (struct tf_name_forms){1, {{text, strlen(text)}}};
}

struct tf_name_forms tf_name_forms(const char *name)
{
    struct tf_name_forms forms = tf_name_whole(name);
    size_t end = forms.count ? parameters_start(name, forms.at[0].length) : 0;
    if (!end)
        return forms;
    size_t start = return_type_end(name, end);
    if (start) {
        forms.at[forms.count++] = (struct tf_span){name + start, forms.at[0].length - start};
        forms.at[forms.count++] = (struct tf_span){name, end};
    }
    forms.at[forms.count++] = (struct tf_span){name + start, end - start};
    return forms;
}
