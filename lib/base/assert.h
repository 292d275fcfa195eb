/* Invariants of our own code, checked in a build with -Dassertions=true. Never for input or for
 * what the traced program does. A release build evaluates nothing. Async-signal-safe, and safe in
 * hooks. */
#ifndef TF_BASE_ASSERT_H
#define TF_BASE_ASSERT_H

#include "arch/compiler.h"

#if defined(TF_ASSERTIONS) && TF_ASSERTIONS
#define TF_ASSERT_TEXT_(file, line, condition)                                                     \
    "tracefit: " file ":" #line ": assertion failed: " condition "\n"
#define TF_ASSERT_TEXT(...) TF_ASSERT_TEXT_(__VA_ARGS__)
#define TF_ASSERT(condition)                                                                       \
    (TF_LIKELY(condition) ? (void)0                                                                \
                          : tf_assertion_failed(TF_ASSERT_TEXT(__FILE__, __LINE__, #condition)))
#else
#define TF_ASSERT(condition) ((void)sizeof(!(condition)))
#endif

/* Prints `text` and kills the process: no handler runs, so nothing can hide the failure. */
_Noreturn void tf_assertion_failed(const char *text);

#endif
