/* Keeps the OTF2 library's errors off standard error, and remembers their cause. */
#ifndef TF_ARCHIVE_OTF2_ERRORS_H
#define TF_ARCHIVE_OTF2_ERRORS_H

#include <stdbool.h>

/* Call it before any other function of the library. */
void tf_otf2_catch_errors(void);
/* Why the OTF2 library first failed since the last call. */
const char *tf_otf2_error(void);
/* Whether it has. A write that fails while a file is being closed shows in no return value. */
bool tf_otf2_has_failed(void);

#endif
