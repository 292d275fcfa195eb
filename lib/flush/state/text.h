/* Makes the traced program's names, which are any bytes, into valid UTF-8. */
#ifndef TF_FLUSH_STATE_TEXT_H
#define TF_FLUSH_STATE_TEXT_H

#include "flush/containers/bytes.h"

/* A text has to fit in one chunk of OTF2's definitions. */
#define TF_MAX_TEXT 200000U

/* Replaces the contents of `clean` by `text` with invalid bytes as \xNN, cut off at TF_MAX_TEXT.
 * With `one_line`, control characters are escaped too. Returns it, or "" if memory ran out. */
const char *tf_clean_text(struct tf_bytes *clean, const char *text, bool one_line);

#endif
