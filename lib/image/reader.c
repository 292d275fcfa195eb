#include "image/reader.h"

#include <stdlib.h>
#include <string.h>

const char *tf_header_fault(const struct tf_header *header, size_t size)
{
    if (size < sizeof header->magic || memcmp(header, TF_IMAGE_MAGIC, sizeof header->magic) != 0)
        return size ? "it is not a tracefit image" : "it is empty";
    if (size < sizeof *header)
        return "it ends inside its header";
    if (header->version < 1 || header->version > TF_IMAGE_VERSION)
        return "it has another format version: use the tracefit that recorded it";
    if (header->ranks > TF_MAX_RANKS || (header->ranks && header->rank >= header->ranks))
        return "its rank is damaged";
    return NULL;
}

static bool bins_are_readable(const struct tf_header *header)
{
    struct tf_axes axes = header->axes;
    return header->bin_size >= TF_MIN_BIN_SIZE && header->bin_size <= TF_MAX_BIN_SIZE &&
           header->bin_size % 8 == 0 && header->tables_size % 8 == 0 &&
           header->tables_size >= sizeof *header && axes.classes >= 1 &&
           axes.classes <= TF_CALL_CLASS_N && axes.depths >= 1 && axes.depths <= TF_MAX_DEPTHS &&
           header->cut.band <= TF_BANDS;
}

static void empty_timeline(struct tf_header *header)
{
    header->bins_used = 0;
    header->bin_size = TF_MIN_BIN_SIZE;
    header->axes = (struct tf_axes){.classes = 1, .depths = 1};
    header->cut = (struct tf_cut){.depths = 1};
}

const char *tf_image_open(struct tf_image *image, void *bytes, size_t size)
{
    struct tf_header *header = &image->header;
    memset(image, 0, sizeof *image);
    const char *fault = tf_header_fault(bytes, size);
    if (fault) {
        empty_timeline(header);
        return fault;
    }
    image->bytes = bytes;
    image->size = size;
    memcpy(header, bytes, sizeof *header);

    if (!bins_are_readable(header)) {
        tf_image_damaged(image, "its header does not say where the timeline is");
        empty_timeline(header);
    }
    if (header->cut.depths > header->axes.depths)
        header->cut.depths = header->axes.depths;
    size_t room = size > header->tables_size ? (size - header->tables_size) / header->bin_size : 0;
    if (header->bins_used > header->bin_count)
        header->bins_used = header->bin_count;
    image->bins_written = header->bins_used;
    if (header->bins_used > room || size < header->tables_used)
        tf_image_damaged(image, "it is cut short");
    if (header->bins_used > room)
        header->bins_used = (uint32_t)room;
    if (header->state > TF_IMAGE_SNAPSHOT) {
        tf_image_damaged(image, "its state is unknown");
        header->state = TF_IMAGE_RECORDING;
    }
    if (header->step_count > TF_MAX_STEPS)
        header->step_count = TF_MAX_STEPS;
    header->clock.latest &= 1;
    header->clock.domain[sizeof header->clock.domain - 1] = '\0';
    return NULL;
}

const void *tf_image_at(struct tf_image *image, uint64_t offset, size_t size, size_t alignment)
{
    if (!offset)
        return NULL;
    if (offset < sizeof image->header || offset > image->size || size > image->size - offset ||
        offset % alignment) {
        tf_image_damaged(image, "a reference leads outside its tables");
        return NULL;
    }
    return image->bytes + offset;
}

const char *tf_image_text(struct tf_image *image, tf_ref ref)
{
    const char *text = tf_image_at(image, ref, 1, 1);
    if (!text)
        return "";
    if (memchr(text, '\0', image->size - ref))
        return text;
    tf_image_damaged(image, "a text has no end");
    return "";
}

static tf_ref next_of(const struct tf_image *image, tf_ref ref, size_t next_offset)
{
    tf_ref next;
    memcpy(&next, image->bytes + ref + next_offset, sizeof next);
    return next;
}

/* Floyd's test for a cycle. The hare has checked every entry that the tortoise comes to. */
static uint32_t list_length(struct tf_image *image, tf_ref head, size_t size, size_t alignment,
                            size_t next_offset)
{
    uint32_t length = 0;
    tf_ref tortoise = head, hare = head;
    do {
        for (int i = 0; i < 2; i++, length++) {
            if (!tf_image_at(image, hare, size, alignment))
                return length;
            hare = next_of(image, hare, next_offset);
        }
        tortoise = next_of(image, tortoise, next_offset);
    } while (tortoise != hare);

    tf_image_damaged(image, "a list runs in a circle");
    for (length = 0, tortoise = head; tortoise != hare; length++) {
        tortoise = next_of(image, tortoise, next_offset);
        hare = next_of(image, hare, next_offset);
    }
    do
        length++;
    while ((hare = next_of(image, hare, next_offset)) != tortoise);
    return length;
}

struct tf_list tf_image_list(struct tf_image *image, tf_ref head, size_t size, size_t alignment,
                             size_t next_offset)
{
    uint32_t length = list_length(image, head, size, alignment, next_offset);
    struct tf_list list = {calloc((size_t)length + 1, sizeof(tf_ref)), 0};
    if (!list.refs)
        return list;
    for (list.count = length; length--; head = next_of(image, head, next_offset))
        list.refs[length] = head;
    return list;
}

const struct tf_frame *tf_image_frame_below(struct tf_image *image, const struct tf_thread *thread,
                                            const struct tf_frame *frame)
{
    const struct tf_frame *below = TF_IMAGE_AT(
        image, tf_image_offset(image, frame ? frame->parent : thread->top), struct tf_frame);
    if (!below || !below->parent)
        return NULL;
    if (!frame || below->start < frame->start)
        return below;
    tf_image_damaged(image, "a call started before its caller");
    return NULL;
}

bool tf_image_bin_has_records(struct tf_image *image, const struct tf_bin *bin)
{
    if (!bin->records[0] || bin->partition == TF_TABLE_PARTITION)
        return false;
    if (bin->partition / TF_BANDS >= tf_row_count(image->header.axes)) {
        tf_image_damaged(image, "a bin belongs to no partition");
        return false;
    }
    return true;
}
