#include "image/vocabulary.h"

/* A number that two rows of the registry share is an error. */
#pragma GCC diagnostic error "-Woverride-init"

const struct tf_class_info tf_classes[TF_CLASS_N] = {
#define TF_CLASS(id, number, ...) [number] = {.name = __VA_ARGS__},
#include "registry.def"
};

static const char *const hooks[TF_HOOK_N] = {
#define TF_HOOK(id, number, name) [number] = (name),
#include "registry.def"
};

__extension__ __attribute__((unused)) static const struct {
    char kinds[TF_KIND_N], sections[TF_SECTION_N], attributes[TF_ATTRIBUTE_N];
} taken = {
    .kinds[0 ... TF_KIND_SERIES] = 1,
    .sections[TF_SECTION_SERIES] = 1,
    .sections[TF_SECTION_THROTTLE] = 1,
    .sections[TF_SECTION_ESTIMATES] = 1,
    .sections[TF_SECTION_COST] = 1,
#define TF_KINDS(id, first, last) .kinds[(first)...(last)] = 1,
#define TF_SECTION(id, number) .sections[number] = 1,
#define TF_ATTRIBUTE(id, number, ...) .attributes[number] = 1,
#include "registry.def"
};

const char *tf_class_name(unsigned class_)
{
    return class_ < TF_CLASS_N ? tf_classes[class_].name : "?";
}

const char *tf_hook_name(unsigned hook)
{
    return hook < TF_HOOK_N ? hooks[hook] : "?";
}

#define NAME(id, name, ...) name,
#define MEANING(id, name, meaning) meaning,

#define DEFINE_LOOKUP(function, ...)                                                               \
    const char *function(unsigned number)                                                          \
    {                                                                                              \
        static const char *const texts[] = {__VA_ARGS__};                                          \
        return number < sizeof texts / sizeof *texts ? texts[number] : "?";                        \
    }

DEFINE_LOOKUP(tf_strategy_name, TF_STRATEGIES(NAME))
DEFINE_LOOKUP(tf_stream_name, TF_STREAMS(NAME))
DEFINE_LOOKUP(tf_detail_name, TF_DETAILS(NAME))
DEFINE_LOOKUP(tf_limit_name, TF_LIMITS(NAME))
DEFINE_LOOKUP(tf_limit_meaning, TF_LIMITS(MEANING))
DEFINE_LOOKUP(tf_activity_name, "useful", "mpi", "openmp-wait", "openmp-runtime")
DEFINE_LOOKUP(tf_thread_kind_name, "program", "samples", "metrics", "device")
