/* What one rank is asked to flush. */
#ifndef TF_FLUSH_STATE_REQUEST_H
#define TF_FLUSH_STATE_REQUEST_H

#include "flush/collective/transport.h"

enum tf_flush_news {
    TF_FLUSH_RANK_WRITTEN, /* the events of one more rank, which is most of the work */
    TF_FLUSH_CLOSING,      /* the closing lines come next */
};

struct tf_flush_request {
    /* Nobody records into it any more. The flush writes nothing in it but tf_bin.next: see
     * otf2/order.h. With a size of 0, this rank is missing. */
    void *image;
    size_t size;
    const char *directory;          /* exists, and is the same on all ranks */
    struct tf_transport *transport; /* null for a single process */
    bool quiet;                     /* leave out the closing lines, but not warnings */
    bool live;                      /* the image is this process's: /proc/self/exe is its program */
    bool mute;                      /* print nothing: the program has closed standard error */
    void (*progress)(enum tf_flush_news news); /* or null */
};

#endif
