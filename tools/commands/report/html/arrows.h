/* The messages of the page's timeline. When there is no more room, every other one of each sender
 * is dropped, but for those with an end in a held window. */
#ifndef TF_HTML_ARROWS_H
#define TF_HTML_ARROWS_H

#include <jansson.h>

#include "commands/report/html/lanes.h"
#include "commands/report/html/windows.h"
#include "read/archive/matcher.h"

struct tf_arrow {
    uint64_t sent, received, bytes;
    uint32_t sender, receiver, tag;
    uint32_t band; /* the trailing zeros of its number among those of its sender */
};

struct tf_arrows {
    const struct tf_lanes *lanes;
    struct tf_page_windows *windows;
    uint64_t *numbers; /* by lane */
    unsigned cut;      /* the lowest band that is kept */
    TF_ARRAY(struct tf_arrow) kept;
};

struct tf_arrows tf_arrows_new(const struct tf_lanes *lanes, struct tf_page_windows *windows);
void tf_arrows_free(struct tf_arrows *arrows);
void tf_arrows_add(struct tf_arrows *arrows, const struct tf_participant *send,
                   const struct tf_participant *receive);

/* Encodes them by the time of sending: the time since the one before, the signed time on the way,
 * the two lanes, the tag, the bytes and the band. */
json_t *tf_arrows_encode(struct tf_arrows *arrows, uint64_t unit);

#endif
