/* Changes of the detail level, as values of one OTF2 parameter. MeasurementOnOff alone would not
 * tell `burst` or `annotate` from `full`. */
#include "flush/otf2/definitions.h"
#include "flush/otf2/events.h"
#include "flush/state/part.h"

struct detail_levels {
    bool changed;          /* on any thread of this rank */
    bool changed_anywhere; /* only then is the parameter defined */
    uint32_t names[TF_DETAIL_N];
    uint32_t parameter;
};

static void add_names(struct tf_flush *flush, void *state)
{
    struct detail_levels *details = state;
    for (uint32_t i = 0; i < flush->location_count; i++)
        details->changed |= flush->locations[i].thread->changed_level != 0;
    for (unsigned detail = 0; details->changed && detail < TF_DETAIL_N; detail++)
        details->names[detail] = tf_string(flush, tf_detail_name(detail));
}

static void prepare(struct tf_flush *flush, void *state)
{
    struct detail_levels *details = state;
    details->changed_anywhere = tf_lowest_rank(&flush->tree, details->changed) != TF_NONE;
    details->parameter = tf_reserve_ids(flush, TF_ID_PARAMETER, details->changed_anywhere);
}

static void write_detail(struct tf_event_writer *writer, void *state,
                         const struct tf_record *record, unsigned step)
{
    (void)step;
    const struct detail_levels *details = state;
    if (details->changed && record->fields[0] < TF_DETAIL_N)
        TF_EVENT(writer, ParameterString, details->parameter,
                 tf_string_id(writer->flush, details->names[record->fields[0]]));
}

static void define(struct tf_flush *flush, void *state, enum tf_definitions which)
{
    const struct detail_levels *details = state;
    if (which == TF_DEFINE_PARAMETERS && details->changed_anywhere)
        TF_DEFINE(flush, Parameter, details->parameter, tf_string(flush, "detail level"),
                  OTF2_PARAMETER_TYPE_STRING);
}

const struct tf_flush_part tf_detail_flush_part = {
    .state_size = sizeof(struct detail_levels),
    .kinds = 1U << TF_KIND_DETAIL,
    .add_names = add_names,
    .prepare = prepare,
    .write = write_detail,
    .define = define,
};
