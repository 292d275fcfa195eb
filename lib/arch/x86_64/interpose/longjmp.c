/* Stands in for longjmp and its kin. See land.h. */
#undef _FORTIFY_SOURCE /* which would give all of them one name */
#include <setjmp.h>

#include "base/next.h"
#include "interpose/unwind_to.h"

TF_EXPORT _Noreturn void __longjmp_chk(jmp_buf target, int value);

/* glibc scrambles the stack pointer with a secret of the process. */
static uintptr_t stack_pointer_of(const struct __jmp_buf_tag *target)
{
    enum { RSP = 6, ROTATION = 17 };
    uintptr_t secret, word = (uintptr_t)target->__jmpbuf[RSP];
    __asm__("mov %%fs:0x30, %0" : "=r"(secret));
    return (word >> ROTATION | word << (64 - ROTATION)) ^ secret;
}

static bool layout_is_known;

/* That is no promise of glibc's, so try it. */
__attribute__((constructor(101))) static void check_layout(void)
{
    jmp_buf probe;
    _setjmp(probe);
    layout_is_known = TF_FRAME_ADDRESS() - stack_pointer_of(probe) < 4096;
}

#define STAND_IN(name)                                                                             \
    TF_NEXT(name);                                                                                 \
    TF_EXPORT void name(jmp_buf target, int value)                                                 \
    {                                                                                              \
        if (layout_is_known)                                                                       \
            tf_unwind_to(stack_pointer_of(target), true);                                          \
        tf_next_##name()(target, value);                                                           \
        __builtin_unreachable();                                                                   \
    }

STAND_IN(longjmp)
STAND_IN(_longjmp)
STAND_IN(siglongjmp)
STAND_IN(__longjmp_chk)
