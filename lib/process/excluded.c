#include "process/excluded.h"

#include "base/assert.h"

static struct tf_excluded *first;

void tf_excluded_add(const struct tf_loaded *module, struct tf_excluded *ranges)
{
    for (size_t i = 1; i < ranges->count; i++)
        TF_ASSERT(ranges->list[i - 1].low <= ranges->list[i].low);
    ranges->module = module;
    ranges->bias = module->module.bias;
    ranges->next = first;
    TF_RELEASE(first, ranges);
}

bool tf_is_excluded(uintptr_t address)
{
    for (const struct tf_excluded *ranges = TF_ACQUIRE(first); ranges; ranges = ranges->next) {
        size_t low = 0, high = TF_LOAD(ranges->module->module.unloaded) ? 0 : ranges->count;
        uintptr_t listed = address - TF_LOAD(ranges->module->module.bias) + ranges->bias;
        while (low < high) {
            size_t middle = (low + high) / 2;
            if (listed < ranges->list[middle].low)
                high = middle;
            else if (listed >= ranges->list[middle].high)
                low = middle + 1;
            else
                return true;
        }
    }
    return false;
}
