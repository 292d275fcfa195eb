#include "record/enter_fast.h"

#include "record/fast.h"

bool tf_mpi_enter_fast(uint64_t key, uintptr_t sp)
{
    return !tf_self->burst.on && tf_enter_fast(key, sp, sp, sp);
}
