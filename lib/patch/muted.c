#include "patch/muted.h"

uintptr_t tf_muted[TF_MUTED_MASK / 16 + 1][2];
bool tf_has_muted, tf_muted_are_counted;

bool tf_set_muted(uintptr_t function, bool muted)
{
    uintptr_t *ways = tf_muted[(function & TF_MUTED_MASK) / 16];
    if (muted && !TF_LOAD(tf_has_muted))
        TF_STORE(tf_has_muted, true);
    for (unsigned i = 0; i < 2 && tf_is_muted(function) != muted; i++) {
        uintptr_t expected = muted ? 0 : function;
        TF_SWAP_IF(ways[i], expected, muted ? function : 0);
    }
    return tf_is_muted(function) == muted;
}

void tf_unmute_range(uintptr_t low, uintptr_t high)
{
    for (unsigned set = 0; set <= TF_MUTED_MASK / 16; set++)
        for (unsigned i = 0; i < 2; i++)
            if (TF_LOAD(tf_muted[set][i]) - low < high - low)
                TF_STORE(tf_muted[set][i], 0);
}
