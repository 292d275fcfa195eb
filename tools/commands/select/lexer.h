/* Cuts a query into tokens, and places errors by line and column. */
#ifndef TF_SELECT_LEXER_H
#define TF_SELECT_LEXER_H

#include "settings/text.h"

/* A sign of one character is its own kind. */
enum {
    TF_TOKEN_END,
    TF_TOKEN_WORD = 256,
    TF_TOKEN_REFERENCE,
    TF_TOKEN_EVERYTHING,
    TF_TOKEN_PIPE,
    TF_TOKEN_STRING,
    TF_TOKEN_NUMBER,
    TF_TOKEN_BAD
};

struct tf_token {
    int kind;
    const char *start;
    const char *end;
};

struct tf_lexer {
    const char *text;
    const char *source; /* a name for errors */
    struct tf_error error;
    struct tf_token token; /* the next to be taken */
};

/* The token that starts at or after `text`. */
struct tf_token tf_token_at(const char *text);

/* To be freed: a string's contents, or a name without its percent sign. In a string only a
 * backslash before the quote or another backslash is an escape, so "\(" and "\\(" are the same. */
char *tf_token_text(struct tf_token token);

/* Returns the next token and moves on. */
struct tf_token tf_lexer_take(struct tf_lexer *lexer);

/* Moves on if the next token is of this kind. */
bool tf_lexer_accept(struct tf_lexer *lexer, int kind);

/* These return false after setting the error. `what` is as in "expected WHAT". */
bool tf_lexer_expect(struct tf_lexer *lexer, int kind, const char *what);
bool tf_lexer_unexpected(const struct tf_lexer *lexer, const char *what);
__attribute__((format(printf, 3, 4))) bool
tf_lexer_fail(const struct tf_lexer *lexer, struct tf_token where, const char *format, ...);

#endif
