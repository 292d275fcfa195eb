#include "common/cxx_name.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"

#define OPERATOR "operator"
#define ANONYMOUS "(anonymous namespace)::"

static bool begins(const char *text, const char *start)
{
    return strncmp(text, start, strlen(start)) == 0;
}

/* The length of the "operator<<" at `at`, or 0. Its brackets open nothing. */
static size_t operator_length(const char *name, const char *at)
{
    if (!begins(at, OPERATOR) || (at > name && (isalnum((unsigned char)at[-1]) || at[-1] == '_')))
        return 0;
    const char *symbol = at + strlen(OPERATOR);
    return strlen(OPERATOR) + (begins(symbol, "()") ? 2 : strspn(symbol, "<>=-"));
}

/* What follows the bracket that closes the one at `at`. Between parentheses, < and > may compare.
 */
static const char *skip_brackets(const char *name, const char *at)
{
    size_t round = 0, angle = 0;
    do {
        size_t length = operator_length(name, at);
        round += (size_t)(*at == '(') - (size_t)(*at == ')' && round);
        angle += round ? 0 : (size_t)(*at == '<') - (size_t)(*at == '>' && angle);
        at += length ? length : 1;
    } while (*at && (round || angle));
    return at;
}

/* Gives the length of the return type that `bare` then begins with. Only templates have one. */
static size_t copy_without_brackets(char *bare, const char *name)
{
    size_t length = 0, last_blank = 0, return_type = 0;
    for (const char *at = name; *at;) {
        size_t symbol = operator_length(name, at);
        if (symbol) {
            memcpy(bare + length, at, symbol);
            length += symbol;
            at += symbol + begins(at + symbol, " <");
        } else if (begins(at, ANONYMOUS)) {
            at += strlen(ANONYMOUS);
        } else if (*at == '(') {
            at = skip_brackets(name, at);
            at += begins(at, " const") ? strlen(" const") : 0;
        } else if (*at == '<' && at[1]) {
            at = skip_brackets(name, at);
            memcpy(bare + length, "<>", 2);
            length += 2;
            return_type = last_blank;
        } else {
            last_blank = *at == ' ' ? length + 1 : last_blank;
            bare[length++] = *at++;
        }
    }
    bare[length] = '\0';
    return return_type;
}

char *tf_bare_cxx_name(const char *name, size_t length, size_t width)
{
    char *whole = tf_need(strndup(name, length)), *bare = tf_allocate(length + 1, 1);
    const char *site = strstr(whole, " @ ");
    size_t prefix = site ? (size_t)(site - whole) + strlen(" @ ") : 0;
    const char *start = bare + copy_without_brackets(bare, whole + prefix), *cut = "";
    /* A lambda has no name, so that of the function around it stays. */
    const char *lambda = strstr(start, "::{"), *scope;
    while (prefix + strlen(cut) + strlen(start) > width && (scope = strstr(start, "::")) &&
           scope != lambda) {
        start = scope + strlen("::");
        cut = "...";
    }
    char *result = tf_format("%.*s%s%s", (int)prefix, whole, cut, start);
    free(whole);
    free(bare);
    return result;
}
