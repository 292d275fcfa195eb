#include "record/setup.h"

#include "record/core/location.h"
#include "record/core/path.h"
#include "record/core/region.h"
#include "record/core/steps.h"
#include "record/selective/detail.h"
#include "reduce/reduce.h"

void tf_record_setup(void *memory, const struct tf_buffer_plan *plan,
                     const struct tf_policy *policy, enum tf_detail level)
{
    tf_buffer_init(memory, plan);
    tf_reduce_init(policy);
    tf_steps_init();
    tf_regions_init();
    tf_paths_init();
    tf_detail_init(level);
    tf_fence_prepare();
    tf_location_attach(NULL);
    TF_RELEASE(tf_process.recording, true);
}
