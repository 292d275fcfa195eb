/* The flags that make a compiler put hooks into host code, and into no code for a device. */
#ifndef TF_CC_HOOK_FLAGS_H
#define TF_CC_HOOK_FLAGS_H

#include "commands/cc/command_line.h"
#include "commands/cc/compiler.h"
#include "commands/cc/invocation.h"

enum tf_cc_hook {
    TF_CC_AUTO,
    TF_CC_XRAY,
    TF_CC_FENTRY,
    TF_CC_INSTRUMENT,
    TF_CC_NONE,
    TF_CC_HOOK_N
};

/* Reads the value of --hook into `self`, an enum tf_cc_hook. False after saying what is allowed. */
bool tf_take_hook(void *self, const char *text);

/* For an invocation that compiles. False after a message, if the compiler cannot have that hook. */
bool tf_add_hook(struct tf_command_line *line, enum tf_cc_hook hook,
                 const struct tf_compiler *compiler, const struct tf_invocation *invocation);

/* For one that only links: with -flto, GCC makes its sleds then. False after a message. */
bool tf_add_hook_for_link(struct tf_command_line *line, enum tf_cc_hook hook,
                          const struct tf_compiler *compiler);

/* For an invocation in which GCC links. It compiles for devices only then, from code that may
 * have got -finstrument-functions for the host. `command` is the compiler and its arguments. */
void tf_add_gcc_device_hooks(struct tf_command_line *line, char *const *command);

#endif
