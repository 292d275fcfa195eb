/* From an image to an output directory. This is all that the recorder knows of the flush, which
 * it loads as TF_FLUSH_LIBRARY once recording has stopped. */
#ifndef TF_FLUSH_FLUSH_H
#define TF_FLUSH_FLUSH_H

#include <stdbool.h>
#include <stddef.h>

#include "flush/collective/transport.h"

#define TF_FLUSH_LIBRARY "libtracefit-flush.so.0"

struct tf_flush_request {
    /* Nobody records into it any more. The flush overwrites tf_bin.next and TF_ENDPOINT_PAIRED.
     * With a size of 0, this rank is missing. */
    void *image;
    size_t size;
    const char *directory;          /* exists, and is the same on all ranks */
    struct tf_transport *transport; /* null for a single process */
    bool quiet;                     /* leave out the closing lines, but not warnings */
    bool live;                      /* the image is this process's: /proc/self/exe is its program */
    bool mute;                      /* print nothing: the program has closed standard error */
};

/* All ranks call it and get the same result. If that is false, one of them has said why, and the
 * directory holds nothing that looks like a complete archive. It never ends the process. */
__attribute__((visibility("default"))) bool tf_flush(const struct tf_flush_request *request);

/* The same for one of many ranks in this process. The image is a private mapping of a file, whose
 * pages are given back once they have been read. All share `modules`: see regions.h. */
struct tf_table;
bool tf_flush_mapped(const struct tf_flush_request *request, struct tf_table *modules);

#endif
