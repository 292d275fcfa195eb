#include "output/save.h"

#include <errno.h>

#include "base/assert.h"
#include "base/clock.h"
#include "base/mask.h"
#include "buffer/tables.h"

uint64_t tf_time_after_events(void)
{
    uint64_t time = tf_ticks();
    TF_FOR_EACH (struct tf_thread, thread, tf_buffer.header->threads)
        if (TF_LOAD(thread->now) >= time)
            time = TF_LOAD(thread->now) + 1;
    return time;
}

void tf_sink_put(struct tf_sink *sink, uint64_t offset, const void *bytes, uint64_t size)
{
    for (uint64_t done = 0; done < size && !sink->error;) {
        long count = TF_SYSCALL(SYS_pwrite64, sink->file, (const char *)bytes + done, size - done,
                                offset + done);
        if (count > 0)
            done += (uint64_t)count;
        else if (count != -EINTR)
            sink->error = count ? (int)-count : ENOSPC;
    }
}

static void copy(struct tf_sink *sink, uint64_t from, uint64_t to)
{
    tf_sink_put(sink, from, (const char *)tf_buffer.header + from, to - from);
}

#define PUT_FIELD(sink, field, value)                                                              \
    tf_sink_put(sink, offsetof(struct tf_header, field), &(value), sizeof tf_buffer.header->field)

/* Bins that the tables have borrowed go before the records. The last bin is left out, as it would
 * give the file its full size. */
static void copy_lent_bins(struct tf_sink *sink, uint32_t bins_used)
{
    if (!TF_LOAD(tf_buffer.lent_count))
        return;
    for (uint32_t first = 1, end; first < bins_used; first = end + 1) {
        for (end = first; end < bins_used && tf_bin_at(end)->partition == TF_TABLE_PARTITION;)
            end++;
        copy(sink, tf_bin_offset(first), tf_bin_offset(end));
    }
}

int tf_save_image(int file, const struct tf_ending *ending)
{
    const struct tf_header *header = tf_buffer.header;
    struct tf_sink sink = {file, 0};
    struct tf_write_signals blocked = tf_block_write_signals();

    copy(&sink, 0, sizeof *header);
    PUT_FIELD(&sink, end_time, ending->time);
    PUT_FIELD(&sink, signal, ending->signal);
    PUT_FIELD(&sink, state, ending->state);
    copy(&sink, sizeof *header, TF_LOAD(header->tables_used));
    uint32_t bins_used = TF_LOAD(header->bins_used);
    PUT_FIELD(&sink, bins_used, bins_used);
    copy_lent_bins(&sink, bins_used);

    uint64_t size = tf_bin_offset(bins_used + 1);
    TF_ASSERT(bins_used <= header->bin_count);
    /* Without bins, the last byte alone gives the file its size. */
    copy(&sink, bins_used ? header->tables_size : size - 1, size);
    /* A thread that was too slow to be held may have closed a partition since. */
    PUT_FIELD(&sink, cut, header->cut);

    tf_unblock_write_signals(blocked);
    return sink.error;
}
