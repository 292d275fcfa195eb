#include "arch/x86_64/record/offsets.h"

#include "record/fast.h"

#define CHECK(name, type, field, offset)                                                           \
    _Static_assert(offsetof(struct type, field) == (offset), #name);

TF_OFFSETS(CHECK)
_Static_assert(TF_ASM_FAST_PATH_ALLOWED == TF_FAST_PATH_ALLOWED, "TF_ASM_FAST_PATH_ALLOWED");
_Static_assert(TF_ASM_IGNORED == TF_IGNORED_BY_FUNCTIONS << 16, "TF_ASM_IGNORED");
_Static_assert(TF_ASM_KEY_FACTOR == TF_KEY_FACTOR, "TF_ASM_KEY_FACTOR");
_Static_assert(TF_ASM_KEY_SHIFT == TF_KEY_SHIFT, "TF_ASM_KEY_SHIFT");
_Static_assert(TF_ASM_DRAW_FACTOR == TF_DRAW_FACTOR, "TF_ASM_DRAW_FACTOR");
_Static_assert(TF_ASM_DRAW_OFFSET == TF_DRAW_OFFSET, "TF_ASM_DRAW_OFFSET");
_Static_assert(TF_ASM_WRITE_AHEAD == TF_WRITE_AHEAD, "TF_ASM_WRITE_AHEAD");
_Static_assert(1 << TF_ASM_SLOT_SHIFT == sizeof(struct tf_slot), "TF_ASM_SLOT_SHIFT");
_Static_assert(1 << TF_ASM_BANDS_SHIFT == TF_BANDS, "TF_ASM_BANDS_SHIFT");
