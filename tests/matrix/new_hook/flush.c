#include "flush/json/json.h"
#include "flush/state/part.h"

static void add_json(struct tf_flush *flush, void *state, struct tf_json *json,
                     enum tf_json_place place, uint32_t index)
{
    (void)state, (void)index;
    const uint64_t *batches =
        TF_IMAGE_AT(&flush->image, flush->image.header.sections[TF_SECTION_QUEUE], uint64_t);
    if (place == TF_IN_SUMMARY_RANK && batches)
        tf_json_uint(json, "queue_batches", *batches);
}

const struct tf_flush_part tf_queue_flush_part = {.add_json = add_json};
