#include "hooks/openmp/gomp/tasks.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* The arguments of GOMP_task, and where those of GOMP_taskloop differ. */
enum { BODY, DATA, COPY, SIZE, ALIGNMENT, IF_CLAUSE, FLAGS };
enum { TASKLOOP_FLAGS = 5 };

/* From GCC's gomp-constants.h. */
enum {
    FLAG_DEPEND = 1 << 3,
    FLAG_NOGROUP = 1 << 11,
    FLAG_REDUCTION = 1 << 12,
    FLAG_DETACH = 1 << 13
};

struct task_header {
    /* libgomp uses the first words of a task's data. It stores the event of a detached task there,
     * or the bounds of a part of a taskloop, and reads a taskloop's reductions from the third. */
    uintptr_t words[3];
    uint32_t stored; /* how many of them belong at the start of the program's data */
    uint32_t offset; /* of that data, from the header */
    void (*body)(void *);
    struct tf_region *region;
};

/* What libgomp copies a task's data from, if the program has a function for that. */
struct task_source {
    struct task_header header;
    void (*copy)(void *to, void *from);
    void *data;
    bool is_detached;
};

static void run_task(void *block)
{
    const struct task_header *header = block;
    void *data = (char *)block + header->offset;
    if (header->stored)
        memcpy(data, header->words, header->stored * sizeof *header->words);
    struct tf_omp_thread *self = tf_omp_current();
    if (!self) {
        header->body(data);
        return;
    }
    tf_omp_enter(self, TF_OMP_TASK, header->region)->task = NULL;
    uint32_t depth = self->depth;
    header->body(data);
    tf_gomp_end_at(self, depth);
}

/* The event is there by now, and the program's function puts it in its place. */
static void copy_task(void *block, void *from)
{
    const struct task_source *source = from;
    struct task_header *header = memcpy(block, &source->header, sizeof *header);
    if (source->is_detached) {
        memcpy(source->data, header->words, sizeof *header->words);
        header->stored = 0;
    }
    source->copy((char *)block + header->offset, source->data);
}

/* Tasks run on the stacks of those that create them, so this frame is kept small. */
static uintptr_t create(struct tf_gomp_call *call, struct task_header *header, bool is_detached)
{
    uintptr_t *arguments = call->arguments;
    void *data = (void *)arguments[DATA];
    size_t size = arguments[SIZE],
           alignment = MAX(arguments[ALIGNMENT], _Alignof(struct task_header));
    header->body = (void (*)(void *))arguments[BODY];
    header->offset = (uint32_t)((sizeof *header + alignment - 1) & -alignment);
    size_t total = header->offset + size;

    union {
        struct task_source source;
        _Alignas(16) char block[128];
    } local;
    char *block = local.block;
    if (arguments[COPY]) {
        local.source = (struct task_source){*header, (void (*)(void *, void *))arguments[COPY],
                                            data, is_detached};
        arguments[COPY] = (uintptr_t)copy_task;
    } else {
        /* A copy function would spare us this, but libgomp runs a task that has one even if it is
         * cancelled. */
        if (total > sizeof local.block || alignment > __alignof__(local))
            block = aligned_alloc(alignment, roundup(total, alignment));
        if (!block) {
            tf_count_limit(TF_LIMIT_RECORDS, 1);
            return tf_gomp_invoke(call);
        }
        memcpy(block, header, sizeof *header);
        if (size)
            memcpy(block + header->offset, data, size);
    }
    arguments[BODY] = (uintptr_t)run_task;
    arguments[DATA] = (uintptr_t)block;
    arguments[SIZE] = total;
    arguments[ALIGNMENT] = alignment;
    uintptr_t result = tf_gomp_invoke(call);
    arguments[DATA] = (uintptr_t)data;
    if (block != local.block)
        free(block);
    return result;
}

uintptr_t tf_gomp_task(struct tf_omp_thread *self, struct tf_gomp_call *call)
{
    unsigned flags = (unsigned)call->arguments[FLAGS];
    bool is_detached = (flags & FLAG_DETACH) && call->arguments[DATA];
    struct task_header header = {
        .stored = is_detached,
        .region = tf_construct_region(TF_OMP_TASK, (uintptr_t)call->site),
    };
    if ((uint8_t)call->arguments[IF_CLAUSE] || !(flags & FLAG_DEPEND))
        return create(call, &header, is_detached);
    /* The call waits for the tasks that this one depends on. */
    tf_omp_begin(self, TF_OMP_TASKWAIT, call->site);
    uint32_t depth = self->depth;
    uintptr_t result = create(call, &header, is_detached);
    tf_gomp_end_at(self, depth);
    return result;
}

/* The call would both create the tasks and wait for them. To tell the two apart we make the task
 * group ourselves, unless libgomp has reductions to register with it. Then it all counts as
 * waiting. */
uintptr_t tf_gomp_taskloop(struct tf_omp_thread *self, struct tf_gomp_call *call)
{
    unsigned flags = (unsigned)call->arguments[TASKLOOP_FLAGS];
    bool reduces = (flags & (FLAG_NOGROUP | FLAG_REDUCTION)) == FLAG_REDUCTION;
    bool is_our_group = !(flags & (FLAG_NOGROUP | FLAG_REDUCTION));
    struct task_header header = {
        .stored = 2,
        .region = tf_construct_region(TF_OMP_TASK, (uintptr_t)call->site),
    };
    if (reduces)
        header.words[2] = ((const uintptr_t *)call->arguments[DATA])[2];
    if (is_our_group) {
        tf_gomp_invoke(&(struct tf_gomp_call){.id = TF_GOMP_taskgroup_start});
        call->arguments[TASKLOOP_FLAGS] |= FLAG_NOGROUP;
    }
    tf_omp_begin(self, reduces ? TF_OMP_TASKGROUP_WAIT : TF_OMP_TASKLOOP, call->site);
    uint32_t depth = self->depth;
    uintptr_t result = create(call, &header, false);
    tf_gomp_end_at(self, depth);
    if (is_our_group)
        tf_gomp_invoke_in(self, TF_OMP_TASKGROUP_WAIT,
                          &(struct tf_gomp_call){.id = TF_GOMP_taskgroup_end, .site = call->site});
    return result;
}
