/* Decodes the event files that tracefit wrote, without OTF2's reader. That takes 18 ns for an event
 * before any callback, which alone would make a page of 200 million calls miss its target.
 *
 * It is only a short cut. It knows the records that tracefit writes, and stops before anything
 * else, such as a damaged one. OTF2's reader then takes over at that event, and has the last word.
 */
#ifndef TF_ARCHIVE_DIRECT_H
#define TF_ARCHIVE_DIRECT_H

#include "read/archive/stream.h"

/* What a location's own definitions say of its events. */
struct tf_local_definitions {
    bool has_mappings;
    unsigned offset_count;
    struct {
        uint64_t time;
        int64_t offset;
    } offsets[2]; /* the first ones */
};

struct tf_direct_reader;

/* Null if the archive is not for this reader. */
struct tf_direct_reader *tf_direct_new(const struct tf_archive *archive);
void tf_direct_free(struct tf_direct_reader *reader);

/* Delivers the events of the file at `path`, and sets `count` to how many. True if they were all.
 */
bool tf_direct_read(struct tf_direct_reader *reader, struct tf_stream_state *stream,
                    const char *path, const struct tf_local_definitions *local, uint64_t *count);

#endif
