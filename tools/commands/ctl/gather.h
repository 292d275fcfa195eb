/* Turns the images that ranks write into a snapshot's directory into the usual output. */
#ifndef TF_CTL_GATHER_H
#define TF_CTL_GATHER_H

#include <stdbool.h>
#include <stdint.h>

struct tf_gathering {
    const char *directory; /* inside the job's output directory */
    uint64_t images;       /* to wait for */
    uint64_t timeout_ns;   /* for each next one */
    bool ask;              /* the other ranks do not know of it yet */
    bool quiet;
};

/* Ranks that do not answer are left empty. False after saying what failed. */
bool tf_gather(const struct tf_gathering *gathering);

#endif
