#include "common/arguments.h"

#include <inttypes.h>
#include <string.h>

#include "common/command.h"
#include "settings/text.h"
#include "settings/units.h"

/* Neither "-" nor a negative number. */
static bool is_flag(const char *word)
{
    return word[0] == '-' && word[1] && !tf_is_digit(word[1]);
}

const char *tf_flag_value(char ***cursor, const char *flag)
{
    const char *rest = tf_after_word(**cursor, flag);
    if (!rest || (*rest && *rest != '='))
        return NULL;
    if (*rest)
        return rest + 1;
    return (*cursor)[1] && !is_flag((*cursor)[1]) ? *++*cursor : "";
}

/* A letter may have its value attached, as in -oFILE. */
static const char *value_for(const struct tf_flag *flag, char ***cursor)
{
    const char *word = **cursor;
    if (word[1] != flag->letter)
        return tf_flag_value(cursor, flag->name);
    return word[2] && word[2] != '=' ? word + 2
                                     : tf_flag_value(cursor, (char[]){'-', flag->letter, '\0'});
}

static bool take_flag(const char *command, const struct tf_flag *flags, char ***cursor)
{
    const char *word = **cursor;
    struct tf_nearest nearest = {.word = word};
    for (const struct tf_flag *flag = flags; flag->name; flag++) {
        tf_nearest_offer(&nearest, flag->name);
        if (flag->given && tf_same_word(word, flag->name))
            return *flag->given = true;
        const char *value = value_for(flag, cursor);
        if (!value)
            continue;
        if (flag->given)
            return !tf_usage("%s takes no value", flag->name);
        if (!*value)
            return !tf_usage("%s needs a value; see 'tracefit %s --help'", flag->name, command);
        if (*flag->value)
            return !tf_usage("%s is given twice", flag->name);
        *flag->value = value;
        return true;
    }
    if (nearest.best)
        return !tf_usage("unknown flag %s; did you mean %s?", word, nearest.best);
    return !tf_usage("unknown flag %s; %s has none", word, command);
}

int tf_read_flags(int argc, char **argv, const struct tf_flag *flags)
{
    int count = 0;
    bool flags_ended = false;
    for (char **word = argv + 1; word < argv + argc; word++) {
        if (flags_ended || !is_flag(*word))
            argv[++count] = *word;
        else if (strcmp(*word, "--") == 0)
            flags_ended = true;
        else if (!take_flag(argv[0], flags, &word))
            return -1;
    }
    return count;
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

char **tf_read_command(char **argv, bool (*take)(char ***cursor, void *self), void *self,
                       const char *what)
{
    char **word = argv + 1;
    for (; *word && **word == '-' && strcmp(*word, "--") != 0; word++)
        if (!take(&word, self))
            return NULL;
    word += *word && strcmp(*word, "--") == 0;
    if (*word)
        return word;
    tf_usage("%s needs %s", argv[0], what);
    return NULL;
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
