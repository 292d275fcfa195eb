#include "common/words.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"
#include "settings/text.h"

void tf_words_add(struct tf_words *words, const char *word)
{
    if ((words->count & (words->count + 1)) == 0)
        words->at = tf_need(reallocarray(words->at, 2 * (words->count + 1), sizeof *words->at));
    words->at[words->count++] = tf_copy_text(word);
    words->at[words->count] = NULL;
}

void tf_words_addf(struct tf_words *words, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *word = tf_vformat(format, arguments);
    va_end(arguments);
    tf_words_add(words, word);
    free(word);
}

void tf_words_split(struct tf_words *words, const char *text)
{
    char *copy = tf_copy_text(text);
    for (char *rest = copy, *word; (word = tf_next_word(&rest));)
        tf_words_add(words, word);
    free(copy);
}

static bool needs_quotes(const char *word)
{
    for (const char *c = word; *c; c++)
        if (!isalnum((unsigned char)*c) && !strchr("+,-./:=@_", *c))
            return true;
    return !*word;
}

void tf_put_shell_word(FILE *file, const char *word)
{
    const char *quote = needs_quotes(word) ? "'" : "";
    fputs(quote, file);
    for (; *word; word++)
        fprintf(file, *word == '\'' ? "'\\%c'" : "%c", *word);
    fputs(quote, file);
}

void tf_words_print(const struct tf_words *words)
{
    for (size_t i = 0; i < words->count; i++) {
        fputs(i ? " " : "", stdout);
        tf_put_shell_word(stdout, words->at[i]);
    }
    putchar('\n');
}

void tf_words_free(struct tf_words *words)
{
    for (size_t i = 0; i < words->count; i++)
        free(words->at[i]);
    free(words->at);
    *words = (struct tf_words){0};
}

bool tf_is_one_of(const char *word, const char *list)
{
    while (*list) {
        size_t length = strcspn(list, " ");
        if (strncmp(word, list, length) == 0 && !word[length])
            return true;
        list += length + (list[length] == ' ');
    }
    return false;
}
