/* Finds a module of the run on this machine, with the best symbols that there are for it. A file
 * that is not the one that ran is refused. */
#ifndef TF_LINES_MODULE_FILE_H
#define TF_LINES_MODULE_FILE_H

#include "analysis/callgraph/binary.h"
#include "common/words.h"
#include "read/profile/profile.h"

struct tf_module_file {
    struct tf_symbols *symbols; /* null if no file would do */
    char *problem;              /* why, then */
    struct tf_binary binary;    /* its `elf` is null if the code cannot be read */
};

/* Also looks in `directories`, for a copy or for a debug file NAME.debug. */
struct tf_module_file tf_module_file_open(const struct tf_profile_module *module,
                                          const struct tf_words *directories);
void tf_module_file_close(struct tf_module_file *file);

/* How to get the symbols of a stripped module, in sentences. Text to free. */
char *tf_symbols_advice(const struct tf_profile_module *module);

#endif
