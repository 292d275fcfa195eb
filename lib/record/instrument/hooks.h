/* The hooks of -finstrument-functions. On x86-64 they begin in record/x86_64/hooks.S. */
#ifndef TF_RECORD_INSTRUMENT_HOOKS_H
#define TF_RECORD_INSTRUMENT_HOOKS_H

#include "arch/compiler.h"

TF_EXPORT void __cyg_profile_func_enter(void *function, void *call_site);
TF_EXPORT void __cyg_profile_func_exit(void *function, void *call_site);

/* What the assembly jumps to in any but the usual case. */
void tf_instrument_enter_slowly(uintptr_t function);
void tf_instrument_leave_slowly(uintptr_t function);

#endif
