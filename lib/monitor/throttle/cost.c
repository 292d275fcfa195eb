#include "monitor/throttle/cost.h"

/* What the other kinds of call cost, in eighths of a function's. bench/ measures each. */
#define MUTED_EIGHTHS 1U
#define REGION_EIGHTHS 14U
#define MESSAGE_EIGHTHS 22U

void tf_cost_set(struct tf_throttle_table *table, uint64_t call)
{
    for (unsigned class_ = TF_FIRST_CALL_CLASS; class_ < TF_CLASS_N; class_++) {
        unsigned eighths = class_ == TF_CLASS_FUNCTION  ? 8
                           : class_ >= TF_CLASS_MPI_P2P ? MESSAGE_EIGHTHS
                                                        : REGION_EIGHTHS;
        table->call_ps[class_] = (uint32_t)(call * eighths / 8);
    }
    table->muted_ps = (uint32_t)(call * MUTED_EIGHTHS / 8);
}
