#include "commands/cc/command_line.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "common/memory.h"

/* nvcc splits the value at commas outside double quotes, and hands the parts to a shell. */
static void add_for_nvcc(struct tf_command_line *line, const char *option, const char *value)
{
    tf_words_add(&line->words, option);
    tf_words_addf(&line->words, "\"%s\"", value);
}

void tf_add_flag(struct tf_command_line *line, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *flag = tf_vformat(format, arguments);
    va_end(arguments);
    if (line->is_nvcc)
        add_for_nvcc(line, "-Xcompiler", flag);
    else
        tf_words_add(&line->words, flag);
    free(flag);
}

void tf_add_flags(struct tf_command_line *line, const char *flags)
{
    struct tf_words each = {0};
    tf_words_split(&each, flags);
    for (size_t i = 0; i < each.count; i++)
        tf_add_flag(line, "%s", each.at[i]);
    tf_words_free(&each);
}

/* nvcc puts the flags for its host compiler before the inputs, and those for the linker after. */
void tf_add_linker_word_first(struct tf_command_line *line, const char *word)
{
    if (strchr(word, ',')) {
        tf_add_flag(line, "-Xlinker");
        tf_add_flag(line, "%s", word);
    } else {
        tf_add_flag(line, "-Wl,%s", word);
    }
}

void tf_add_linker_word_last(struct tf_command_line *line, const char *word)
{
    if (line->is_nvcc)
        add_for_nvcc(line, "-Xlinker", word);
    else
        tf_add_linker_word_first(line, word);
}
