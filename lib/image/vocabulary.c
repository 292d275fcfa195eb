#include "image/vocabulary.h"

#define NAME(id, name, ...) name,
#define MEANING(id, name, meaning) meaning,

#define DEFINE_LOOKUP(function, TABLE, COLUMN)                                                     \
    const char *function(unsigned number)                                                          \
    {                                                                                              \
        static const char *const texts[] = {TABLE(COLUMN)};                                        \
        return number < sizeof texts / sizeof *texts ? texts[number] : "?";                        \
    }

DEFINE_LOOKUP(tf_class_name, TF_CLASSES, NAME)
DEFINE_LOOKUP(tf_strategy_name, TF_STRATEGIES, NAME)
DEFINE_LOOKUP(tf_stream_name, TF_STREAMS, NAME)
DEFINE_LOOKUP(tf_detail_name, TF_DETAILS, NAME)
DEFINE_LOOKUP(tf_hook_name, TF_HOOKS, NAME)
DEFINE_LOOKUP(tf_limit_name, TF_LIMITS, NAME)
DEFINE_LOOKUP(tf_limit_meaning, TF_LIMITS, MEANING)
