#include "commands/select/parameters.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "settings/units.h"

#define MAX_REGEX_LENGTH 4096
#define MAX_REGEX_GROWTH 1024
#define MAX_REGEX_LOOPS 8

/* regcomp copies what is repeated, and takes exponential time over some patterns. Returns why this
 * one is refused, or null. */
static const char *regex_danger(const char *regex)
{
    size_t length = strlen(regex);
    if (length > MAX_REGEX_LENGTH)
        return "it is longer than the limit of 4096 bytes";
    double growth = 1;
    unsigned loops = 0;
    int depth = 0;
    char before = 0;
    for (const char *c = regex; *c; c++) {
        char now = *c;
        if (*c == '\\' && c[1]) {
            if (!strchr("wWsS.*+?()[]{}|^$\\/-:,~&=!#@% ", *++c))
                return "a backslash goes only before punctuation and in \\w and \\s; write [0-9] "
                       "for a digit, and < and > as they are";
        } else if (*c == '[' && c[1] && strchr(c + 2, ']')) {
            c = strchr(c + 2, ']');
        } else if (strchr("*+?{", *c) && before && strchr("*+?}", before)) {
            return "one repetition follows another";
        } else if (*c == '{') {
            const char *comma = c + 1 + strspn(c + 1, "0123456789");
            growth *= 1 + fmax(strtod(c + 1, NULL), *comma == ',' ? strtod(comma + 1, NULL) : 0);
        } else if (*c == '(' || *c == ')') {
            if ((depth += *c == '(' ? 1 : -1) < 0)
                return "a parenthesis is closed but not opened; write \\) for the character";
        }
        loops += before == ')' && strchr("*+{", now);
        before = now;
    }
    return growth > MAX_REGEX_GROWTH || loops > MAX_REGEX_LOOPS ? "it repeats too much" : NULL;
}

static bool parse_regex(struct tf_lexer *lexer, bool is_path, struct tf_arguments *arguments)
{
    struct tf_token token = lexer->token;
    if (!tf_lexer_expect(lexer, TF_TOKEN_STRING, "a regular expression in quotes"))
        return false;
    char *text = tf_token_text(token);
    char reason[128];
    const char *problem = *text == '*' ? "write .* for any text" : regex_danger(text);
    arguments->names_parameters = strstr(text, "\\(") || strstr(text, "[(]");
    arguments->names_symbol = strncmp(text + (*text == '^'), "_Z", 2) == 0;
    if (!problem) {
        char *whole = tf_format("%s(%s)$", is_path ? "(^|/)" : "^", text);
        regex_t *regex = tf_allocate(1, sizeof *regex);
        int failure = regcomp(regex, whole, REG_EXTENDED | REG_NOSUB);
        if (failure) {
            regerror(failure, regex, reason, sizeof reason);
            problem = reason;
            free(regex);
        } else {
            arguments->regex = regex;
        }
        free(whole);
    }
    free(text);
    return !problem || tf_lexer_fail(lexer, token, "bad regular expression: %s", problem);
}

static bool parse_comparison(struct tf_lexer *lexer, unsigned *comparison)
{
    static const struct {
        const char *sign;
        unsigned outcomes;
    } signs[] = {{"<", TF_LESS},
                 {"<=", TF_LESS | TF_EQUAL},
                 {"=", TF_EQUAL},
                 {"==", TF_EQUAL},
                 {">=", TF_GREATER | TF_EQUAL},
                 {">", TF_GREATER},
                 {"!=", TF_LESS | TF_GREATER}};
    char *text = tf_token_text(lexer->token);
    const char *sign = tf_trim(text);
    for (size_t i = 0; i < sizeof signs / sizeof *signs; i++)
        if (lexer->token.kind == TF_TOKEN_STRING && strcmp(sign, signs[i].sign) == 0)
            *comparison = signs[i].outcomes;
    free(text);
    if (!*comparison)
        return tf_lexer_unexpected(lexer, "one of \"<\", \"<=\", \"=\", \"!=\", \">=\" and \">\"");
    tf_lexer_take(lexer);
    return true;
}

static bool parse_number(struct tf_lexer *lexer, enum tf_parameters parameters, double *number)
{
    char *text = tf_token_text(lexer->token);
    long double plain;
    uint64_t ns;
    if (lexer->token.kind == TF_TOKEN_NUMBER && tf_scan_number(text, &plain))
        *number = (double)plain;
    else if (parameters == TF_TAKES_TIME && lexer->token.kind == TF_TOKEN_STRING &&
             tf_parse_time(text, &ns))
        *number = (double)ns;
    else if (parameters == TF_TAKES_SHARE)
        tf_parse_share(text, number);
    free(text);

    if (parameters == TF_TAKES_SHARE && !(*number <= 1))
        return tf_lexer_unexpected(lexer, "a number from 0 to 1, or a percentage such as \"40%\"");
    if (parameters == TF_TAKES_DEPTH && *number != floor(*number))
        return tf_lexer_unexpected(lexer, "a depth, or ')'");
    if (isnan(*number))
        return tf_lexer_unexpected(lexer, parameters == TF_TAKES_TIME
                                              ? "nanoseconds, or a time in quotes such as \"2s\""
                                              : "a number");
    tf_lexer_take(lexer);
    return true;
}

static bool parse_inside(struct tf_lexer *lexer, enum tf_parameters parameters,
                         struct tf_arguments *arguments)
{
    if (parameters == TF_TAKES_NOTHING)
        return true;
    if (parameters == TF_TAKES_NAME || parameters == TF_TAKES_PATH)
        return parse_regex(lexer, parameters == TF_TAKES_PATH, arguments);
    if (parameters == TF_TAKES_DEPTH)
        return lexer->token.kind == ')' || parse_number(lexer, parameters, &arguments->number);
    return parse_comparison(lexer, &arguments->comparison) &&
           tf_lexer_expect(lexer, ',', "',' and a number") &&
           parse_number(lexer, parameters, &arguments->number);
}

bool tf_arguments_parse(struct tf_lexer *lexer, enum tf_parameters parameters,
                        struct tf_arguments *arguments)
{
    *arguments = (struct tf_arguments){.number = NAN};
    if (lexer->token.kind != '(' &&
        (parameters == TF_TAKES_NOTHING || parameters == TF_TAKES_DEPTH))
        return true;
    return tf_lexer_expect(lexer, '(', "'(' and the selector's arguments") &&
           parse_inside(lexer, parameters, arguments) && tf_lexer_expect(lexer, ')', "')'");
}

void tf_arguments_free(struct tf_arguments *arguments)
{
    if (arguments->regex)
        regfree(arguments->regex);
    free(arguments->regex);
}
