/* What the patched exits of XRay call: see hooks/sled.h. */
#ifndef TF_HOOKS_XRAY_HOOKS_H
#define TF_HOOKS_XRAY_HOOKS_H

#include <stdint.h>

#include "arch/registers.h"

TF_KEEPS_REGISTERS void tf_xray_leave(void); /* jumped to instead of returning */
TF_KEEPS_REGISTERS void tf_xray_tail(void);  /* called before the jump of a tail call */

/* The same before a conditional jump that will be taken. It keeps the flags too. */
void tf_xray_conditional_tail(void);

/* The addresses of these, of tf_sled_enter and of tf_count_sled, for lib/patch. */
extern const struct tf_stubs tf_xray_hooks;

/* What arch/x86_64/hooks/xray turns to in any but the usual case. */
TF_KEEPS_REGISTERS void tf_xray_leave_slowly(void);
TF_KEEPS_REGISTERS void tf_xray_take_branch(const uint8_t *const *return_address);

#endif
