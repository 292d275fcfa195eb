/* CMake with a compiler of several words, as in CC='tracefit cc gcc'. It uses only the first word
 * to assemble and to run nvcc, and none to link CUDA. It does use them all to identify a compiler,
 * so tracefit cc then leaves them in the build tree, as a script. */
#ifndef TF_CC_CMAKE_H
#define TF_CC_CMAKE_H

#include "commands/cc/compiler.h"

/* Does nothing unless CMake is identifying a compiler. `arguments` are ours, from "cc" up to the
 * compiler at `name`. `line` is about to be run. False after a message. */
bool tf_cmake_leave_scripts(char *const *arguments, char *const *name,
                            const struct tf_compiler *compiler, struct tf_words *line);

/* If CMake has called tracefit in place of a compiler, with `arguments`, the command that it meant.
 * Otherwise no words. */
struct tf_words tf_cmake_intended_command(char *const *arguments);

#endif
