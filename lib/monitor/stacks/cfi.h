/* Reads a module's call frame information (.eh_frame): which function an address is in, and where
 * its caller's frame is. It follows only the stack pointer and the frame pointer.
 *
 * libunwind and libdw do this too. But this runs in every program that throttles, on the monitor
 * thread, which can neither load a library nor allocate; and libunwind need not be installed. */
#ifndef TF_MONITOR_STACKS_CFI_H
#define TF_MONITOR_STACKS_CFI_H

#include <stdint.h>

/* How to get the canonical frame address: the caller's stack pointer, just above the return
 * address. */
enum tf_cfa_method {
    TF_CFA_NO_TABLE,
    TF_CFA_FROM_SP, /* that register plus `cfa_offset` */
    TF_CFA_FROM_BP,
    TF_CFA_AT_BP, /* it is stored there: GCC has realigned the stack */
    TF_CFA_UNKNOWN,
    TF_CFA_OUTERMOST,
};

/* Where the caller's frame pointer is. */
enum tf_bp_method { TF_BP_KEPT, TF_BP_AT_CFA, TF_BP_AT_BP, TF_BP_UNKNOWN };

struct tf_cfi {
    uintptr_t function; /* its first byte, or 0 */
    uint32_t size;
    int32_t cfa_offset, bp_offset;
    uint8_t cfa_method, bp_method;
};

/* `header` is the address of the module's ELF header, and `bias` as in struct tf_module. */
struct tf_cfi tf_cfi_at(uintptr_t pc, uintptr_t header, uintptr_t bias);

#endif
