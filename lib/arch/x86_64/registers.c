#include "arch/registers.h"

#include <cpuid.h>
#include <errno.h>

static void call_keeping_errno(void (*function)(void *), void *argument)
{
    int saved = errno;
    function(argument);
    errno = saved;
}

/* x87, SSE, AVX, and the three parts of AVX-512. libc does not touch the AMX tiles. */
#define COMPONENTS 0xe7U
#define LAST_COMPONENT 7U
#define LEGACY_SIZE 512U
#define XSAVE_HEADER_WORDS 8U

/* CPUID costs microseconds under a hypervisor, so ask once. */
static unsigned save_area_size(void)
{
    static unsigned size;
    if (!TF_LOAD(size)) {
        unsigned a, b, c, d;
        __cpuid(1, a, b, c, d);
        if (c & bit_OSXSAVE)
            __cpuid_count(0xd, 0, a, b, c, d);
        else
            b = LEGACY_SIZE;
        /* The tiles come after the last of ours, and would take 8 KiB more of a signal's stack. */
        unsigned last_size = 0, last_offset = 0;
        if (b > LEGACY_SIZE)
            __cpuid_count(0xd, LAST_COMPONENT, last_size, last_offset, c, d);
        TF_STORE(size, last_size && last_offset + last_size < b ? last_offset + last_size : b);
    }
    return TF_LOAD(size);
}

TF_REALIGNS_STACK void tf_call_preserving(void (*function)(void *), void *argument)
{
    unsigned size = save_area_size();
    volatile uint64_t *area = __builtin_alloca_with_align(size, 512);
    if (size == LEGACY_SIZE) {
        __asm__ volatile("fxsave64 (%0); fninit" : : "r"(area) : "memory");
        call_keeping_errno(function, argument);
        __asm__ volatile("fxrstor64 (%0)" : : "r"(area) : "memory");
        return;
    }
    for (unsigned i = 0; i < XSAVE_HEADER_WORDS; i++)
        area[LEGACY_SIZE / 8 + i] = 0;
    /* fninit: a long double result may be on the x87 stack, which a callee expects to be empty. */
    __asm__ volatile("xsave64 (%0); fninit" : : "r"(area), "a"(COMPONENTS), "d"(0) : "memory");
    call_keeping_errno(function, argument);
    __asm__ volatile("xrstor64 (%0)" : : "r"(area), "a"(COMPONENTS), "d"(0) : "memory");
}
