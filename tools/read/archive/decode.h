/* One callback for each OTF2 event: it fills in a tf_event, delivers it, and copies the record if
 * the visitor asks for that. */
#ifndef TF_ARCHIVE_DECODE_H
#define TF_ARCHIVE_DECODE_H

#include <otf2/otf2.h>

/* Their user data is a struct tf_stream_state. */
OTF2_EvtReaderCallbacks *tf_decode_callbacks(void);

#endif
