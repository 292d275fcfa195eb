/* Reads what stands in a selector's parentheses. */
#ifndef TF_SELECT_PARAMETERS_H
#define TF_SELECT_PARAMETERS_H

#include "commands/select/lexer.h"
#include "commands/select/selectors.h"

/* Empty parentheses may be left out. Free `arguments` even after an error. */
bool tf_arguments_parse(struct tf_lexer *lexer, enum tf_parameters parameters,
                        struct tf_arguments *arguments);

void tf_arguments_free(struct tf_arguments *arguments);

#endif
