#include "settings/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>

#define LONGEST_COMPARED 64

bool tf_error_at(struct tf_error error, const char *file, unsigned line, const char *format, ...)
{
    size_t used = file ? (size_t)snprintf(error.text, error.size, "%s:%u: ", file, line) : 0;
    va_list arguments;
    va_start(arguments, format);
    if (used < error.size)
        vsnprintf(error.text + used, error.size - used, format, arguments);
    va_end(arguments);
    for (size_t i = 0; i < error.size && error.text[i]; i++)
        if ((unsigned char)error.text[i] < ' ' || error.text[i] == '\x7f')
            error.text[i] = '?';
    return false;
}

char *tf_skip_blanks(const char *text)
{
    return (char *)text + strspn(text, " \t\n\v\f\r");
}

char *tf_trim(char *text)
{
    text = tf_skip_blanks(text);
    size_t length = strlen(text);
    while (length && tf_is_blank(text[length - 1]))
        length--;
    text[length] = '\0';
    return text;
}

char *tf_next_word(char **text)
{
    char *in = tf_skip_blanks(*text), *word = in, *out = in;
    if (!*in)
        return NULL;
    for (char quote = 0; *in && (quote || !tf_is_blank(*in)); in++) {
        if (*in == '\\' && in[1])
            *out++ = *++in;
        else if (*in == quote)
            quote = 0;
        else if (!quote && (*in == '"' || *in == '\''))
            quote = *in;
        else
            *out++ = *in;
    }
    *text = in + (*in != '\0');
    *out = '\0';
    return word;
}

char tf_fold(char c)
{
    return (char)(c >= 'A' && c <= 'Z' ? c - 'A' + 'a' : c == '-' ? '_' : c);
}

const char *tf_after_word(const char *text, const char *word)
{
    for (; *word; text++, word++)
        if (tf_fold(*text) != tf_fold(*word))
            return NULL;
    return text;
}

bool tf_same_word(const char *a, const char *b)
{
    const char *rest = tf_after_word(a, b);
    return rest && !*rest;
}

/* Levenshtein's, with one row of the matrix. */
static size_t edit_distance(const char *a, const char *b)
{
    size_t a_length = strnlen(a, LONGEST_COMPARED);
    size_t b_length = strnlen(b, LONGEST_COMPARED);
    size_t row[LONGEST_COMPARED + 1] = {0};
    for (size_t j = 0; j <= b_length; j++)
        row[j] = j;
    for (size_t i = 1; i <= a_length; i++) {
        size_t diagonal = row[0]++;
        for (size_t j = 1; j <= b_length; j++) {
            size_t replaced = diagonal + (tf_fold(a[i - 1]) != tf_fold(b[j - 1]));
            diagonal = row[j];
            row[j] = MIN(replaced, MIN(row[j], row[j - 1]) + 1);
        }
    }
    return row[b_length];
}

void tf_nearest_offer(struct tf_nearest *nearest, const char *candidate)
{
    /* Favours a candidate that the word begins ("buffer") or begins with ("output_dir"). */
    size_t distance = edit_distance(nearest->word, candidate);
    if (!tf_after_word(candidate, nearest->word) && !tf_after_word(nearest->word, candidate))
        distance *= 4;
    if (!nearest->best || distance < nearest->distance) {
        nearest->best = candidate;
        nearest->distance = distance;
    }
}
