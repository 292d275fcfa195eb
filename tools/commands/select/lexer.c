#include "commands/select/lexer.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "common/memory.h"
#include "settings/units.h"

static const char *word_end(const char *text)
{
    while (isalnum((unsigned char)*text) || *text == '_')
        text++;
    return text;
}

static bool is_continuation(char c)
{
    return ((unsigned char)c & 0xc0) == 0x80;
}

static struct tf_token string_at(const char *start)
{
    const char *end = start + 1;
    for (; *end && *end != '\n' && *end != *start; end++)
        end += *end == '\\' && (end[1] == *start || end[1] == '\\');
    if (*end != *start)
        return (struct tf_token){TF_TOKEN_BAD, start, end};
    return (struct tf_token){TF_TOKEN_STRING, start, end + 1};
}

struct tf_token tf_token_at(const char *text)
{
    while (*(text = tf_skip_blanks(text)) == '#')
        text += strcspn(text, "\n");
    long double number;
    const char *end = tf_scan_number(text, &number);
    if (end && word_end(end) == end)
        return (struct tf_token){TF_TOKEN_NUMBER, text, end};
    if (end)
        return (struct tf_token){TF_TOKEN_BAD, text, word_end(end)};
    if (!*text)
        return (struct tf_token){TF_TOKEN_END, text, text};
    if (*text == '"' || *text == '\'')
        return string_at(text);
    if (strncmp(text, "%%", 2) == 0)
        return (struct tf_token){TF_TOKEN_EVERYTHING, text, text + 2};
    if (strncmp(text, "|>", 2) == 0)
        return (struct tf_token){TF_TOKEN_PIPE, text, text + 2};
    if (*text == '%' && word_end(text + 1) > text + 1)
        return (struct tf_token){TF_TOKEN_REFERENCE, text, word_end(text + 1)};
    if (word_end(text) > text)
        return (struct tf_token){TF_TOKEN_WORD, text, word_end(text)};
    for (end = text + 1; is_continuation(*end);)
        end++;
    return (struct tf_token){strchr("()[],;=|&-!", *text) ? *text : TF_TOKEN_BAD, text, end};
}

char *tf_token_text(struct tf_token token)
{
    bool is_string = token.kind == TF_TOKEN_STRING;
    char *text = tf_allocate((size_t)(token.end - token.start) + 1, 1);
    char *out = text;
    for (const char *in = token.start + (is_string || token.kind == TF_TOKEN_REFERENCE);
         in < token.end - is_string; in++) {
        in += is_string && *in == '\\' && (in[1] == *token.start || in[1] == '\\');
        *out++ = *in;
    }
    return text;
}

struct tf_token tf_lexer_take(struct tf_lexer *lexer)
{
    struct tf_token token = lexer->token;
    lexer->token = tf_token_at(token.end);
    return token;
}

bool tf_lexer_accept(struct tf_lexer *lexer, int kind)
{
    if (lexer->token.kind != kind)
        return false;
    tf_lexer_take(lexer);
    return true;
}

bool tf_lexer_expect(struct tf_lexer *lexer, int kind, const char *what)
{
    return tf_lexer_accept(lexer, kind) || tf_lexer_unexpected(lexer, what);
}

bool tf_lexer_unexpected(const struct tf_lexer *lexer, const char *what)
{
    struct tf_token token = lexer->token;
    int length = token.end - token.start < 40 ? (int)(token.end - token.start) : 40;
    if (token.kind == TF_TOKEN_END) {
        while (token.start > lexer->text && tf_is_blank(token.start[-1]))
            token.start--;
        return tf_lexer_fail(lexer, token, "expected %s, but the query ends", what);
    }
    if (token.kind == TF_TOKEN_BAD && (*token.start == '"' || *token.start == '\''))
        return tf_lexer_fail(lexer, token, "this string has no closing quote");
    return tf_lexer_fail(lexer, token, "expected %s, not '%.*s'", what, length, token.start);
}

bool tf_lexer_fail(const struct tf_lexer *lexer, struct tf_token where, const char *format, ...)
{
    unsigned line = 1;
    unsigned column = 1;
    for (const char *c = lexer->text; c < where.start; c++) {
        line += *c == '\n';
        column = *c == '\n' ? 1 : column + !is_continuation(*c);
    }
    char message[512];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(message, sizeof message, format, arguments);
    va_end(arguments);
    return tf_error_set(lexer->error, "%s:%u:%u: %s", lexer->source, line, column, message);
}
