/* Changes of the detail level, as values of one OTF2 parameter. MeasurementOnOff alone would not
 * tell `burst` or `annotate` from `full`. */
#include "flush/otf2/definitions.h"
#include "flush/otf2/events.h"
#include "flush/state/part.h"

struct levels {
    struct tf_table parameters; /* has its one entry if any thread's level ever changed */
    uint32_t names[TF_DETAIL_N];
    uint32_t parameter;
};

static void add_names(struct tf_flush *flush, void *state)
{
    struct levels *levels = state;
    bool changed = false;
    for (uint32_t i = 0; i < flush->location_count; i++)
        changed |= flush->locations[i].thread && flush->locations[i].thread->changed_level;
    if (!changed)
        return;
    for (unsigned level = 0; level < TF_DETAIL_N; level++)
        levels->names[level] = tf_string(flush, tf_detail_name(level));
    tf_table_add(&levels->parameters, &changed, sizeof changed);
}

static void prepare(struct tf_flush *flush, void *state)
{
    struct levels *levels = state;
    tf_unify(&flush->tree, &levels->parameters, NULL);
    levels->parameter = tf_reserve_ids(flush, TF_ID_PARAMETER, levels->parameters.total);
}

static void write_level(struct tf_writer *writer, void *state, const struct tf_record *record,
                        unsigned step)
{
    (void)step;
    const struct levels *levels = state;
    if (levels->parameters.count && levels->names[0] && record->fields[0] < TF_DETAIL_N)
        TF_EVENT(writer, ParameterString, levels->parameter,
                 tf_string_id(writer->flush, levels->names[record->fields[0]]));
}

static void define(struct tf_flush *flush, void *state, enum tf_definitions which)
{
    const struct levels *levels = state;
    if (which == TF_DEFINE_PARAMETERS && levels->parameters.total)
        TF_DEFINE(flush, Parameter, levels->parameter, tf_string(flush, "detail level"),
                  OTF2_PARAMETER_TYPE_STRING);
}

static void release(void *state)
{
    tf_table_free(&((struct levels *)state)->parameters);
}

const struct tf_part tf_levels_part = {
    .state_size = sizeof(struct levels),
    .kinds = 1U << TF_KIND_DETAIL,
    .add_names = add_names,
    .prepare = prepare,
    .write = write_level,
    .define = define,
    .release = release,
};
