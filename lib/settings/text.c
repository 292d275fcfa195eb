#include "settings/text.h"

#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#define LONGEST_COMPARED 64

__attribute__((format(printf, 3, 0))) static void
append_message(struct tf_error error, size_t used, const char *format, va_list arguments)
{
    if (used < error.size)
        vsnprintf(error.text + used, error.size - used, format, arguments);
    for (size_t i = 0; i < error.size && error.text[i]; i++)
        if ((unsigned char)error.text[i] < ' ' || error.text[i] == '\x7f')
            error.text[i] = '?';
}

bool tf_error_set(struct tf_error error, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    append_message(error, 0, format, arguments);
    va_end(arguments);
    return false;
}

bool tf_error_at(struct tf_error error, const char *file, unsigned line, const char *format, ...)
{
    int used = snprintf(error.text, error.size, "%s:%u: ", file, line);
    va_list arguments;
    va_start(arguments, format);
    append_message(error, used < 0 ? 0 : (size_t)used, format, arguments);
    va_end(arguments);
    return false;
}

const char *tf_skip_blanks(const char *text)
{
    while (tf_is_blank(*text))
        text++;
    return text;
}

char *tf_trim(char *text)
{
    while (tf_is_blank(*text))
        text++;
    size_t length = strlen(text);
    while (length && tf_is_blank(text[length - 1]))
        length--;
    text[length] = '\0';
    return text;
}

char *tf_next_word(char **text)
{
    char *in = *text + (tf_skip_blanks(*text) - *text);
    if (!*in)
        return NULL;
    char *word = in;
    char *out = in;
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

static int fold(char c)
{
    if (c >= 'A' && c <= 'Z')
        return c - 'A' + 'a';
    return c == '-' ? '_' : (unsigned char)c;
}

const char *tf_after_word(const char *text, const char *word)
{
    for (; *word; text++, word++)
        if (fold(*text) != fold(*word))
            return NULL;
    return text;
}

bool tf_same_word(const char *a, const char *b)
{
    const char *rest = tf_after_word(a, b);
    return rest && !*rest;
}

static size_t smaller(size_t a, size_t b)
{
    return a < b ? a : b;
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
            size_t replaced = diagonal + (fold(a[i - 1]) != fold(b[j - 1]));
            diagonal = row[j];
            row[j] = smaller(replaced, smaller(row[j], row[j - 1]) + 1);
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
