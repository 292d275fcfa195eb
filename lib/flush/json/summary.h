/* Writes summary.json. */
#ifndef TF_FLUSH_JSON_SUMMARY_H
#define TF_FLUSH_JSON_SUMMARY_H

#include "flush/json/json.h"

/* Collective. */
void tf_summary_write(struct tf_flush *flush);

/* The fields that the profile has too. The first is for rank 0. */
void tf_summary_describe_region(struct tf_flush *flush, struct tf_json *json, uint32_t id);
void tf_summary_describe_rank(struct tf_flush *flush, struct tf_json *json);

#endif
