/* Makes each writer of an OTF2 archive hold one chunk of memory, which it writes out when full. */
#ifndef TF_FLUSH_OTF2_CHUNKS_H
#define TF_FLUSH_OTF2_CHUNKS_H

#include <otf2/otf2.h>

/* `error` is null, or a text that outlives the archive. Once it is not empty, nothing is written.
 */
OTF2_ErrorCode tf_otf2_write_by_chunks(OTF2_Archive *archive, char *error);

#endif
