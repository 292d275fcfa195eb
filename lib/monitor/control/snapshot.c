#include "monitor/control/snapshot.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>

#include "base/mask.h"
#include "buffer/tables.h"
#include "image/windows.h"
#include "monitor/control/protocol.h"
#include "monitor/stacks/capture.h"
#include "output/directory.h"
#include "output/save.h"
#include "process/self.h"
#include "process/warnings.h"
#include "record/core/location.h"
#include "record/core/threads.h"
#include "record/selective/detail.h"
#include "settings/text.h"

#define HOLD_TIMEOUT_NS 500000000U
#define CHUNK_SIZE ((size_t)4 * TF_MAX_BIN_SIZE)

/* All ranks together poll for a request at most 500 times a second, but each at least every 5 s. */
#define POLL_NS_PER_RANK 2000000U
#define SHORTEST_POLL_NS 400000000U
#define LONGEST_POLL_NS 5000000000U

static struct tf_lock lock; /* over all of the following */
static bool closed;
static char last_name[TF_SNAPSHOT_NAME_SIZE];

/* The snapshot under way, with what was copied while the threads were held. */
static struct tf_sink sink;
static struct tf_header *header; /* with the tables after it */
static uint8_t *lent;            /* the bins that hold tables; each one's `next` is its number */
static uint32_t lent_count;
static struct scratch {
    struct {
        const struct tf_writer *then, *now; /* the copy, and the live one */
    } writers[TF_MAX_THREADS + 1];
    _Alignas(64) uint8_t chunk[CHUNK_SIZE];
} *scratch;

/* Regions and notes are added without a hook, but are whole before the header leads to them. */
__attribute__((no_sanitize("thread"))) static void copy_tables(void)
{
    const struct tf_header *live = tf_buffer.header;
    memcpy(header, live, sizeof *live);
    __atomic_thread_fence(__ATOMIC_ACQUIRE);
    header->region_count = TF_LOAD(live->region_count);
    header->thread_count = TF_LOAD(live->thread_count);
    header->tables_used = TF_LOAD(live->tables_used);
    memcpy(header + 1, live + 1, header->tables_used - sizeof *live);
    for (uint32_t bin = tf_buffer.lent_head; bin; bin = tf_bin_at(bin)->next) {
        uint8_t *copy = lent + (size_t)lent_count++ * tf_buffer.bin_size;
        memcpy(copy, tf_bin_at(bin), tf_buffer.bin_size);
        ((struct tf_bin *)copy)->next = bin;
    }
}

static void copy_while_held(void)
{
    tf_locations_read_names();
    tf_capture_stacks(tf_stack_top_here(), TF_AT_SNAPSHOT);
    uint64_t mask = tf_mask(SIG_BLOCK, TF_ALL_SIGNALS);
    tf_detail_hold_and_settle(HOLD_TIMEOUT_NS);
    copy_tables();
    header->end_time = tf_time_after_events();
    tf_threads_release();
    tf_mask(SIG_SETMASK, mask);

    header->state = TF_IMAGE_SNAPSHOT;
    TF_FOR_EACH (struct tf_thread, thread, header->threads) {
        const struct tf_writer *writer = &tf_state_of(thread)->writer;
        scratch->writers[thread->index].now = writer;
        scratch->writers[thread->index].then =
            (const struct tf_writer *)((char *)header + tf_ref_of(writer));
    }
}

/* Whether the bin has held the same records since the hold. The buffer's lock is held. */
static bool is_unchanged(const struct tf_bin *bin)
{
    if (bin->partition == TF_TABLE_PARTITION || !tf_buffer_keeps(bin->partition))
        return false;
    const struct tf_writer *then = scratch->writers[bin->thread].then;
    return then &&
           bin->serial - then->serial >= scratch->writers[bin->thread].now->serial - then->serial;
}

/* Each bin is judged after it was copied, so one that changed under the copy is left out. */
__attribute__((no_sanitize("thread"))) static void stream_chunk(uint32_t first, uint32_t count)
{
    size_t size = (size_t)count * tf_buffer.bin_size;
    memcpy(scratch->chunk, tf_bin_at(first), size);
    uint64_t mask = tf_mask(SIG_BLOCK, TF_ALL_SIGNALS);
    bool any = false;
    if (tf_lock(&tf_buffer.lock, scratch)) {
        for (uint32_t i = 0; i < count; i++) {
            bool unchanged = is_unchanged(tf_bin_at(first + i));
            if (!unchanged)
                memset(scratch->chunk + (size_t)i * tf_buffer.bin_size, 0, TF_BIN_HEADER + 1);
            any |= unchanged;
        }
        tf_unlock(&tf_buffer.lock);
    } else {
        sink.error = EBUSY;
    }
    tf_mask(SIG_SETMASK, mask);
    if (any)
        tf_sink_put(&sink, tf_bin_offset(first), scratch->chunk, size);
}

/* Threads have gone on writing to the bins that were open: ends each where it was at the hold. */
static void end_open_bins(void)
{
    TF_FOR_EACH (struct tf_thread, thread, header->threads) {
        const struct tf_writer *writer = scratch->writers[thread->index].then;
        for (unsigned i = 0; i < writer->slot_count; i++)
            if (writer->slots[i].bin)
                tf_sink_put(&sink, (uintptr_t)writer->slots[i].cursor - header->base, "", 1);
    }
}

static void take_latest_windows(void)
{
    tf_ref ref = header->sections[TF_SECTION_WINDOWS];
    if (!ref)
        return;
    const struct tf_windows *live = tf_at(ref);
    struct tf_windows *copy = (struct tf_windows *)((char *)header + ref);
    for (unsigned i = 0; i < copy->count; i++)
        if (copy->at[i].priority != live->at[i].priority)
            copy->at[i].priority = 0;
    if (copy->held_from != live->held_from)
        copy->held_from = UINT64_MAX;
    copy->fading = live->fading;
    copy->stopped = live->stopped;
}

/* What a reduction has dropped since the hold is missing from the snapshot too. */
static void take_latest_cut(void)
{
    const struct tf_header *live = tf_buffer.header;
    uint64_t mask = tf_mask(SIG_BLOCK, TF_ALL_SIGNALS);
    if (tf_lock(&tf_buffer.lock, scratch)) {
        uint64_t full_time = header->cut.full_time;
        header->cut = live->cut;
        header->cut.full_time = full_time;
        take_latest_windows();
        for (uint32_t i = header->step_count; i < live->step_count; i++) {
            if (live->steps[i].strategy != TF_STRATEGY_OCCURRENCE) {
                header->steps[header->step_count] = live->steps[i];
                header->steps[header->step_count++].time = header->end_time;
            }
        }
        tf_unlock(&tf_buffer.lock);
    } else {
        sink.error = EBUSY;
    }
    tf_mask(SIG_SETMASK, mask);
}

static void stream(void)
{
    uint32_t per_chunk = (uint32_t)(CHUNK_SIZE / header->bin_size);
    tf_sink_put(&sink, tf_bin_offset(header->bins_used + 1) - 1, "", 1);
    for (uint32_t done = 0; done < header->bins_used && !sink.error; done += per_chunk)
        stream_chunk(done + 1, MIN(header->bins_used - done, per_chunk));
    end_open_bins();
    for (uint32_t i = 0; i < lent_count; i++) {
        const struct tf_bin *bin = (struct tf_bin *)(lent + (size_t)i * header->bin_size);
        tf_sink_put(&sink, tf_bin_offset(bin->next), bin, header->bin_size);
    }
    take_latest_cut();
    tf_sink_put(&sink, 0, header, header->tables_used);
}

static int write_image(int file)
{
    /* Tables borrow a quarter of the bins at most, and none of a buffer that a tf_ref cannot
     * span. Each thread may have been about to take one more. */
    const struct tf_header *live = tf_buffer.header;
    size_t lent_size = live->size <= UINT32_MAX ? live->size - live->tables_size : 0;
    size_t size = sizeof *scratch + live->tables_size + lent_size;
    /* Only the pages that are written take memory. */
    long area = TF_SYSCALL(SYS_mmap, 0, size, PROT_READ | PROT_WRITE,
                           MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (area < 0)
        return (int)-area;
    scratch = (struct scratch *)area;
    header = (struct tf_header *)(scratch + 1);
    lent = (uint8_t *)header + live->tables_size;
    lent_count = 0;
    sink = (struct tf_sink){file, 0};
    copy_while_held();
    struct tf_write_signals blocked = tf_block_write_signals();
    stream();
    tf_unblock_write_signals(blocked);
    TF_SYSCALL(SYS_munmap, area, size);
    return sink.error;
}

bool tf_snapshot_path(const char *name, char path[TF_PATH_SIZE])
{
    /* The rest is for the names of the files inside. */
    struct tf_strbuf text = tf_strbuf_in(path, TF_PATH_SIZE - 32);
    return tf_strbuf_printf(&text, "%s/%s", tf_output_path(), name);
}

static int save(const char *name)
{
    static char image[TF_PATH_SIZE], draft[TF_PATH_SIZE];
    int error = tf_output_claim();
    if (error || !tf_snapshot_path(name, image))
        return error ? error : ENAMETOOLONG;
    TF_SYSCALL(SYS_mkdirat, AT_FDCWD, image, 0777);
    TF_PRINT_INTO(draft, "%s/rank-%u", image, tf_buffer.header->rank);
    TF_PRINT_INTO(image, "%s" TF_IMAGE_SUFFIX, draft);

    long file = tf_open_file(draft, O_CREAT | O_EXCL | O_WRONLY);
    if (file < 0)
        return (int)-file;
    error = write_image((int)file);
    int late_error = (int)-TF_SYSCALL(SYS_close, file);
    if (!error)
        error = late_error;
    if (!error)
        error = (int)-TF_SYSCALL(SYS_renameat2, AT_FDCWD, draft, AT_FDCWD, image, 0);
    if (error)
        TF_SYSCALL(SYS_unlinkat, AT_FDCWD, draft, 0);
    return error;
}

static bool is_name(const char *name)
{
    return tf_starts_with(name, TF_SNAPSHOT_PREFIX) && strlen(name) < sizeof last_name &&
           !strchr(name, '/');
}

static bool lock_if_open(const void *owner)
{
    if (!tf_lock(&lock, owner))
        return false;
    if (!closed && TF_ACQUIRE(tf_process.recording))
        return true;
    tf_unlock(&lock);
    return false;
}

int tf_snapshot_claim(void)
{
    int error = EBUSY;
    if (lock_if_open(&error)) {
        error = tf_output_claim();
        tf_unlock(&lock);
    }
    return error;
}

int tf_snapshot_save(const char *name)
{
    if (!is_name(name))
        return EINVAL;
    if (!lock_if_open(&name))
        return EBUSY;
    int error = strcmp(name, last_name) == 0 ? 0 : save(name);
    if (!error)
        TF_PRINT_INTO(last_name, "%s", name);
    tf_unlock(&lock);
    return error;
}

/* Others may be able to write to the output directory, but only our own user's links count. */
static bool read_request(char name[TF_SNAPSHOT_NAME_SIZE])
{
    char link[TF_PATH_SIZE];
    struct stat status = {0};
    if (!tf_snapshot_path(TF_REQUEST_LINK, link) ||
        TF_SYSCALL(SYS_newfstatat, AT_FDCWD, link, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
        status.st_uid != TF_SYSCALL(SYS_geteuid))
        return false;
    long length = TF_SYSCALL(SYS_readlinkat, AT_FDCWD, link, name, TF_SNAPSHOT_NAME_SIZE - 1);
    name[length > 0 ? length : 0] = '\0';
    return is_name(name);
}

static char handled[TF_SNAPSHOT_NAME_SIZE];

void tf_snapshot_last_request(char *name)
{
    memcpy(name, handled, sizeof handled);
}

static void handle_request(void)
{
    char name[TF_SNAPSHOT_NAME_SIZE];
    if (!read_request(name) || strcmp(name, handled) == 0)
        return;
    memcpy(handled, name, sizeof handled);
    if (tf_snapshot_save(name) != 0)
        tf_warn_in_summary("a rank could not write its part of a snapshot");
}

void tf_snapshot_poll_request(void)
{
    static uint64_t next_time;
    uint64_t ranks = TF_LOAD(tf_buffer.header->ranks), now = tf_monotonic_ns();
    if (ranks < 2 || now < next_time)
        return;
    next_time = now + MIN(SHORTEST_POLL_NS + ranks * POLL_NS_PER_RANK, LONGEST_POLL_NS);
    handle_request();
}

/* All ranks are in MPI_Finalize by now, so one that has not begun its image never will. */
static void mark_last_call(void)
{
    static char directory[TF_PATH_SIZE], path[TF_PATH_SIZE];
    if (!last_name[0] || !tf_snapshot_path(last_name, directory))
        return;
    TF_PRINT_INTO(path, "%s/rank-%u" TF_IMAGE_SUFFIX, directory, tf_buffer.header->rank);
    if (TF_SYSCALL(SYS_faccessat, AT_FDCWD, path, F_OK) != 0)
        return;
    TF_PRINT_INTO(path, "%s/" TF_SNAPSHOT_LAST_CALL, directory);
    TF_SYSCALL(SYS_mknodat, AT_FDCWD, path, S_IFREG | 0666, 0);
}

void tf_snapshot_close(void)
{
    bool has_peers = tf_buffer.header->ranks > 1;
    if (has_peers && (tf_settings()->control || tf_settings()->hang_timeout_ns))
        handle_request();
    bool locked = tf_lock(&lock, &closed);
    closed = true;
    if (has_peers)
        mark_last_call();
    if (locked)
        tf_unlock(&lock);
}
