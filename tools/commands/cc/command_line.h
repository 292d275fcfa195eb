/* The command line that tracefit cc puts together. nvcc takes the flags of its host compiler only
 * inside options of its own, so flags are added through these. */
#ifndef TF_CC_COMMAND_LINE_H
#define TF_CC_COMMAND_LINE_H

#include "common/words.h"

struct tf_command_line {
    struct tf_words words;
    bool is_nvcc;
};

__attribute__((format(printf, 2, 3))) void tf_add_flag(struct tf_command_line *line,
                                                       const char *format, ...);

/* Several, separated by blanks. */
void tf_add_flags(struct tf_command_line *line, const char *flags);

/* A word for the linker that is to precede all of the user's inputs. */
void tf_add_linker_word_first(struct tf_command_line *line, const char *word);

/* One that is to follow the user's words for the linker. */
void tf_add_linker_word_last(struct tf_command_line *line, const char *word);

#endif
