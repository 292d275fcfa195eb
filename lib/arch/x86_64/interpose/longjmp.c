/* Interposes longjmp and its kin. See interpose/unwind_to.h.
 *
 * glibc has no call that tells where a jmp_buf leads, so this decodes one, and does nothing if a
 * trial at start-up fails. The other way is to interpose setjmp and note its stack pointer. But
 * that needs assembly, and a table that grows with the program's jmp_bufs and misses their copies.
 */
#undef _FORTIFY_SOURCE /* which would give all of them one name */
#include <setjmp.h>

#include "base/next.h"
#include "interpose/unwind_to.h"

TF_EXPORT _Noreturn void __longjmp_chk(jmp_buf target, int value);

/* glibc's PTR_MANGLE: an XOR with the pointer guard in the thread's control block, and a rotation.
 */
static uintptr_t stack_pointer_of(const struct __jmp_buf_tag *target)
{
    enum { RSP = 6, ROTATION = 17 };
    uintptr_t guard, word = (uintptr_t)target->__jmpbuf[RSP];
    __asm__("mov %%fs:0x30, %0" : "=r"(guard));
    return (word >> ROTATION | word << (64 - ROTATION)) ^ guard;
}

static bool layout_is_known;

__attribute__((constructor(101))) static void check_layout(void)
{
    jmp_buf probe;
    _setjmp(probe);
    layout_is_known = TF_FRAME_ADDRESS() - stack_pointer_of(probe) < 4096;
}

#define LONGJMP(name)                                                                              \
    TF_NEXT(name);                                                                                 \
    TF_EXPORT void name(jmp_buf target, int value)                                                 \
    {                                                                                              \
        if (layout_is_known)                                                                       \
            tf_unwind_to(stack_pointer_of(target), true);                                          \
        tf_next_##name()(target, value);                                                           \
        __builtin_unreachable();                                                                   \
    }

LONGJMP(longjmp)
LONGJMP(_longjmp)
LONGJMP(siglongjmp)
LONGJMP(__longjmp_chk)
