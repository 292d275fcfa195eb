/* The hooks of -finstrument-functions. On x86-64 they begin in arch/x86_64/hooks/gcc. */
#ifndef TF_HOOKS_GCC_HOOKS_H
#define TF_HOOKS_GCC_HOOKS_H

#include "arch/compiler.h"

/* Those of entry.h jump here. */
void tf_instrument_enter(void *function);
void tf_instrument_leave(void *function);

/* What the assembly jumps to in any but the usual case. */
void tf_instrument_enter_slowly(uintptr_t function);
void tf_instrument_leave_slowly(uintptr_t function);

#endif
