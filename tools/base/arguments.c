#include "base/arguments.h"

#include <inttypes.h>
#include <string.h>

#include "base/command.h"

static const struct tf_option *find(const struct tf_option *option, const char *word,
                                    const char **attached)
{
    for (; option->name; option++) {
        size_t length = strlen(option->name);
        if (word[1] == option->letter) {
            *attached = word[2] ? word + 2 : NULL;
            return option;
        }
        if (word[1] == '-' && strncmp(word + 2, option->name, length) == 0 &&
            (word[2 + length] == '=' || !word[2 + length])) {
            *attached = word[2 + length] ? word + 3 + length : NULL;
            return option;
        }
    }
    return NULL;
}

static bool refuse(const char *command, const char *problem, const char *word)
{
    tf_usage("%s%s%s%s; see 'tracefit %s --help'", problem, word ? " '" : "", word ? word : "",
             word ? "'" : "", command);
    return false;
}

bool tf_read_arguments(int argc, char **argv, const struct tf_option *options, const char **traces,
                       int count)
{
    int found = 0;
    bool options_ended = false;
    for (int i = 1; i < argc; i++) {
        const char *word = argv[i], *value = NULL;
        if (options_ended || word[0] != '-' || !word[1]) {
            if (found == count)
                return refuse(argv[0], "unexpected argument", word);
            traces[found++] = word;
            continue;
        }
        if ((options_ended = strcmp(word, "--") == 0))
            continue;
        const struct tf_option *option = find(options, word, &value);
        if (!option || (option->flag && value))
            return refuse(argv[0], "unknown option", word);
        if (option->flag)
            *option->flag = true;
        else if (value || i + 1 < argc)
            *option->value = value ? value : argv[++i];
        else
            return refuse(argv[0], "a value is missing after", word);
    }
    if (found < count)
        return refuse(argv[0], count == 1 ? "no trace given" : "two traces are needed", NULL);
    return true;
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
