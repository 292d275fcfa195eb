/* The names of x86_64/monitor/stacks/machine.h, for a CPU whose stacks are not looked at. */
#ifndef TF_ARCH_GENERIC_MONITOR_STACKS_MACHINE_H
#define TF_ARCH_GENERIC_MONITOR_STACKS_MACHINE_H

#include <stdbool.h>
#include <stdint.h>
#include <ucontext.h>

#define TF_CAN_UNWIND false

enum { TF_DWARF_BP, TF_DWARF_SP };

struct tf_stack_top {
    uintptr_t pc, sp, bp;
};

#define tf_stack_top_of(context) ((void)(context), (struct tf_stack_top){0})
#define tf_stack_top_here() ((struct tf_stack_top){0})
#define tf_is_signal_return(code) false

#define TF_PERF_REGISTERS 0U
#define TF_CODE_BYTES 8U
#define tf_direct_call_target(code, return_address) ((uintptr_t)0)
#define tf_ends_in_indirect_call(code) false
#define tf_is_plt_entry(code) false

#endif
