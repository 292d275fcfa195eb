/* Text as people write it, handled the same in every locale: the program may have set any. */
#ifndef TF_SETTINGS_TEXT_H
#define TF_SETTINGS_TEXT_H

#include <stdbool.h>
#include <string.h>

/* Where a parser leaves the one line that says what is wrong. */
struct tf_error {
    char *text;
    size_t size;
};

/* Sets the line, after "FILE:LINE: " unless `file` is null, and with '?' for each control
 * character. Returns false, for the caller to return. */
__attribute__((format(printf, 4, 5))) bool tf_error_at(struct tf_error error, const char *file,
                                                       unsigned line, const char *format, ...);
#define tf_error_set(error, ...) tf_error_at(error, NULL, 0, __VA_ARGS__)

/* For a parser that has these three fields. */
#define TF_FAIL(parser, ...)                                                                       \
    tf_error_at((parser)->error, (parser)->file, (parser)->line, __VA_ARGS__)

static inline bool tf_is_blank(char c)
{
    return c == ' ' || (c >= '\t' && c <= '\r');
}

static inline bool tf_is_digit(char c)
{
    return c >= '0' && c <= '9';
}

static inline bool tf_starts_with(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

char *tf_skip_blanks(const char *text);

/* Cuts the blanks off both ends, in place. */
char *tf_trim(char *text);

/* Cuts the next word off `*text`, in place, or returns null. Blanks separate words; quotes and
 * backslashes protect them. */
char *tf_next_word(char **text);

/* Words compare without regard to letter case, and with '-' the same as '_'. */
char tf_fold(char c);
bool tf_same_word(const char *a, const char *b);

/* What follows `word` at the start of `text`, or null if it does not start so. */
const char *tf_after_word(const char *text, const char *word);

/* Finds the known word that a mistyped one is closest to: offer each, then read `best`. */
struct tf_nearest {
    const char *word;
    const char *best;
    size_t distance;
};

void tf_nearest_offer(struct tf_nearest *nearest, const char *candidate);

#endif
