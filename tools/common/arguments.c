#include "common/arguments.h"

#include <ctype.h>
#include <getopt.h>
#include <inttypes.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "common/command.h"
#include "common/memory.h"
#include "common/text.h"
#include "common/words.h"
#include "settings/text.h"
#include "settings/units.h"

/* Neither "-" nor a negative number. */
static bool is_flag(const char *word)
{
    return word[0] == '-' && word[1] && !tf_is_digit(word[1]);
}

struct flag_parser {
    int argc;
    char **argv;
    const struct tf_flag *flags;
    void (*unknown)(const char *word);
    TF_ARRAY(struct option) options;
    char letters[2 * UCHAR_MAX];
};

/* getopt_long returns this plus the index of a long flag, which no letter can be. */
#define FIRST_LONG 256

static int argument_rule(const struct tf_flag *flag)
{
    if (flag->given || flag->takes == TF_VALUE_NONE)
        return no_argument;
    return flag->takes == TF_VALUE_REQUIRED ? required_argument : optional_argument;
}

/* Free `options.at`. */
static struct flag_parser start_parser(int argc, char **argv, const struct tf_flag *flags)
{
    /* Stop at an operand whatever POSIXLY_CORRECT says, and leave the messages to us. */
    struct flag_parser parser = {.argc = argc, .argv = argv, .flags = flags, .letters = "+:"};
    char *letter = parser.letters + strlen(parser.letters);
    for (int i = 0; flags[i].name; i++) {
        *TF_APPEND(parser.options) =
            (struct option){flags[i].name + 2, argument_rule(&flags[i]), NULL, FIRST_LONG + i};
        if (flags[i].letter)
            letter = stpcpy(letter, (char[]){flags[i].letter, ':', '\0'});
    }
    *TF_APPEND(parser.options) = (struct option){0};
    return parser;
}

static bool refuse_unknown(const struct flag_parser *parser, const char *word)
{
    struct tf_phrase name = tf_phrase("%.*s", (int)strcspn(word, "="), word);
    struct tf_nearest nearest = {.word = name.text};
    for (const struct tf_flag *flag = parser->flags; flag->name; flag++)
        tf_nearest_offer(&nearest, flag->name);
    if (parser->unknown)
        parser->unknown(word);
    else if (nearest.best)
        tf_usage("unknown flag %s; did you mean %s?", name.text, nearest.best);
    else
        tf_usage("unknown flag %s; %s has none", name.text, parser->argv[0]);
    return false;
}

/* Whether the first of `words` is a yes or no. One that could be a program's name must have a flag
 * or "--" after it. */
static bool starts_with_switch(char **words)
{
    bool on;
    return words[0] && tf_parse_switch(words[0], &on) &&
           (!tf_is_one_of(words[0], "true false y n") ||
            (words[1] && tf_starts_with(words[1], "--")));
}

/* After getopt_long has read `word` as `flag`. */
static const char *value_of(const struct flag_parser *parser, const struct tf_flag *flag,
                            const char *word)
{
    if (flag->takes == TF_VALUE_SWITCH && !optarg && starts_with_switch(parser->argv + optind))
        return parser->argv[optind++];
    if (argument_rule(flag) != required_argument)
        return optarg;
    if (!optarg || (optarg == parser->argv[optind - 1] && is_flag(optarg)))
        return "";
    return word[1] == flag->letter && word[2] == '=' ? optarg + 1 : optarg; /* -o=FILE */
}

static bool store(const struct flag_parser *parser, const struct tf_flag *flag, const char *value)
{
    if (flag->take)
        return flag->take(flag->self, value);
    if (flag->given)
        return *flag->given = true;
    if (!*value)
        return !tf_usage("%s needs a value; see 'tracefit %s --help'", flag->name, parser->argv[0]);
    if (*flag->value)
        return !tf_usage("%s is given twice", flag->name);
    *flag->value = value;
    return true;
}

/* Reads the flag at `optind`. False after saying what is wrong. */
static bool read_flag(const struct flag_parser *parser)
{
    char *word = parser->argv[optind];
    struct tf_phrase typed = tf_phrase("%s", word);
    size_t length = word[1] == '-' ? strcspn(word, "=") : 0;
    for (size_t i = 0; i < length; i++)
        word[i] = (char)(word[i] == '_' ? '-' : tolower((unsigned char)word[i]));

    int result = getopt_long(parser->argc, parser->argv, parser->letters, parser->options.at, NULL);
    int code = result == '?' || result == ':' ? optopt : result;
    const struct tf_flag *flag = parser->flags;
    while (flag->name && code != FIRST_LONG + (flag - parser->flags) &&
           !(code && code == flag->letter))
        flag++;
    if (!flag->name || (length && length != strlen(flag->name)))
        return refuse_unknown(parser, typed.text);
    if (result == '?')
        return !tf_usage("%s takes no value", flag->name);
    return store(parser, flag, value_of(parser, flag, word));
}

/* Reads flags until `optind` is at an operand or the end. Sets `ended` if that was after "--". */
static bool read_to_operand(const struct flag_parser *parser, bool *ended)
{
    while (!*ended && optind < parser->argc && is_flag(parser->argv[optind])) {
        if ((*ended = strcmp(parser->argv[optind], "--") == 0))
            optind++;
        else if (!read_flag(parser))
            return false;
    }
    return true;
}

int tf_read_flags(int argc, char **argv, const struct tf_flag *flags)
{
    struct flag_parser parser = start_parser(argc, argv, flags);
    int count = 0;
    bool ended = false, good;
    while ((good = read_to_operand(&parser, &ended)) && optind < argc)
        argv[++count] = argv[optind++];
    free(parser.options.at);
    return good ? count : -1;
}

bool tf_read_arguments(int argc, char **argv, const struct tf_flag *flags, const char **operands,
                       int count, const char *what)
{
    int found = tf_read_flags(argc, argv, flags);
    if (found > count)
        tf_usage("%s takes %s, and '%s' is one too many; put blanks inside quotes", argv[0], what,
                 argv[count + 1]);
    else if (found >= 0 && found < count)
        tf_usage("%s needs %s; see 'tracefit %s --help'", argv[0], what, argv[0]);
    if (found != count)
        return false;
    for (int i = 0; i < count; i++)
        operands[i] = argv[i + 1];
    return true;
}

char **tf_read_command(int argc, char **argv, const struct tf_flag *flags, const char *what,
                       void (*unknown)(const char *word))
{
    struct flag_parser parser = start_parser(argc, argv, flags);
    parser.unknown = unknown;
    bool ended = false, good = read_to_operand(&parser, &ended);
    if (good && optind == argc)
        good = !tf_usage("%s needs %s", argv[0], what);
    else if (good && !ended && *argv[optind] == '-')
        good = refuse_unknown(&parser, argv[optind]);
    free(parser.options.at);
    return good ? argv + optind : NULL;
}

bool tf_read_time(const char *flag, const char *text, uint64_t *ns)
{
    return !text || tf_parse_time(text, ns) ||
           !tf_usage("%s: '%s' is not a time with its unit, such as 10us, 1.5s or 6h", flag, text);
}

bool tf_read_ranks(const char *text, struct tf_ranges *ranks)
{
    if (tf_ranges_parse(ranks, text ? text : "all", 0) && ranks->count)
        return true;
    tf_ranges_free(ranks);
    tf_usage("--ranks: '%s' is not a list of ranks such as 0,4-7", text);
    return false;
}

bool tf_ranks_exist(const struct tf_ranges *ranks, uint64_t count)
{
    const struct tf_range *top = &ranks->at[ranks->count - 1];
    uint64_t highest = top->last == TF_ENDLESS ? top->first : top->last;
    if (highest >= count)
        tf_fail("there is no rank %" PRIu64 ": the trace has %" PRIu64, highest, count);
    return highest < count;
}
