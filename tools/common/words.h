/* A growing list of words, such as a command line. */
#ifndef TF_COMMON_WORDS_H
#define TF_COMMON_WORDS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>

/* Starts zeroed. It owns its words, and has a null after the last. */
struct tf_words {
    char **at;
    size_t count;
};

void tf_words_add(struct tf_words *words, const char *word);
__attribute__((format(printf, 2, 3))) void tf_words_addf(struct tf_words *words, const char *format,
                                                         ...);

/* Adds the words of `text`, with quotes and backslashes as compilers read them in response files.
 */
void tf_words_split(struct tf_words *words, const char *text);

/* Writes a word in quotes if a shell would need them. */
void tf_put_shell_word(FILE *file, const char *word);

/* Prints one line that a shell would read as these words. */
void tf_words_print(const struct tf_words *words);

void tf_words_free(struct tf_words *words);

/* Whether `word` is in `list`, whose entries are separated by single blanks. */
bool tf_is_one_of(const char *word, const char *list);

#endif
