/* Writes the archive's global definitions, markers and properties, from rank 0.
 *
 * Readers expect all strings first. So the definitions are gone through twice: once to collect the
 * strings that they mention, and once to write. */
#ifndef TF_FLUSH_OTF2_DEFINITIONS_H
#define TF_FLUSH_OTF2_DEFINITIONS_H

#include "flush/otf2/archive.h"

/* TF_DEFINE(flush, Parameter, id, tf_string(flush, "size"), OTF2_PARAMETER_TYPE_INT64)
 * The first time through there is no writer, and it only evaluates the arguments. */
#define TF_DEFINE(flush, Name, ...)                                                                \
    ((flush)->definitions && !(flush)->error[0]                                                    \
         ? tf_check(flush, OTF2_GlobalDefWriter_Write##Name((flush)->definitions, __VA_ARGS__))    \
         : tf_evaluate(0, __VA_ARGS__))

static inline void tf_evaluate(int unused, ...)
{
    (void)unused;
}

/* Collective. */
void tf_definitions_write(struct tf_flush *flush);

#endif
