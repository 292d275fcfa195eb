#include "hooks/metric/sites.h"

#include <string.h>
#include <sys/param.h>

#include "base/strbuf.h"
#include "hooks/metric/file_calls.h"
#include "process/module.h"
#include "record/core/region.h"
#include "settings/text.h"

#define TALLIES 128U /* of each kind */
#define MOST_STORED 16U
/* So many get room even where samples and threads have filled a small buffer. */
#define FEW 3U
#define MOST_FRAMES 64U
#define FIRST_SLOT_NS (50 * TF_MILLISECOND)

/* What it takes to get into the image. */
#define LEAST_NS 20e6F
#define LEAST_BYTES 4e6F

struct site_key {
    const struct tf_path *anchor;
    uintptr_t functions[TF_SITE_FRAMES];
};

struct tf_site_tally {
    struct site_key key;
    struct tf_site site;    /* without its `next`, `anchor` and `frames` */
    struct tf_site *stored; /* in the image, or null */
    float weight;           /* all its time, or by how much its memory has grown */
    uint64_t kept;          /* at this look */
    bool is_touched;        /* likewise */
};

static struct tally_table {
    uint32_t count, stored;
    struct tf_site_tally tallies[TALLIES];
} tables[TF_SITE_KIND_N];

static struct tf_machine *machine;
static unsigned slot;
static bool slot_is_new = true;

__attribute__((no_sanitize("thread"))) struct tf_site_anchor
tf_site_anchor_of(const struct tf_thread_state *thread)
{
    const struct tf_frame *top = thread ? TF_ACQUIRE(thread->stored.top) : NULL;
    const struct tf_path *path = top ? TF_LOAD(top->path) : NULL;
    const struct tf_region *region = path ? tf_at(path->region) : NULL;
    if (!region)
        return (struct tf_site_anchor){.is_waiting = thread && thread->is_worker};
    return (struct tf_site_anchor){path, TF_LOAD(top->sp), region->activity != TF_ACTIVITY_USEFUL};
}

void tf_sites_start(struct tf_machine *section)
{
    machine = section;
    machine->slot_ticks = tf_ns_to_ticks(FIRST_SLOT_NS);
    tf_file_calls_find();
}

static void halve(float slots[TF_MACHINE_SLOTS], bool keeps_least)
{
    for (size_t i = 0; i < TF_MACHINE_SLOTS; i++) {
        const float *pair = i < TF_MACHINE_SLOTS / 2 ? &slots[2 * i] : (const float[]){0, 0};
        slots[i] = !keeps_least   ? pair[0] + pair[1]
                   : 2 * i < slot ? MIN(pair[0], pair[1])
                                  : pair[0];
    }
}

#define EACH_TALLY(tally)                                                                          \
    for (struct tally_table *table = tables; table < tables + TF_SITE_KIND_N; table++)             \
        for (struct tf_site_tally * (tally) = table->tallies;                                      \
             (tally) < table->tallies + table->count; (tally)++)

/* A slot without a look is as the one before. */
static void next_slot(void)
{
    if (slot == TF_MACHINE_SLOTS - 1) {
        halve(machine->data_bytes, true);
        EACH_TALLY(tally)
        halve(tally->site.slots, tally->site.kind == TF_SITE_MEMORY);
        machine->slot_ticks *= 2;
        slot /= 2;
    }
    slot++;
    slot_is_new = true;
    machine->data_bytes[slot] = machine->data_bytes[slot - 1];
    EACH_TALLY(tally)
    if (tally->site.kind == TF_SITE_MEMORY)
        tally->site.slots[slot] = tally->site.slots[slot - 1];
}

void tf_sites_begin(uint64_t ticks)
{
    while (ticks >= tf_image()->clock.start.ticks + (slot + 1) * machine->slot_ticks)
        next_slot();
}

void tf_slots_note_least(float slots[TF_MACHINE_SLOTS], uint64_t value)
{
    slots[slot] = slot_is_new ? (float)value : MIN(slots[slot], (float)value);
}

static bool has_prefix(uintptr_t address, const char *const *prefixes)
{
    const struct tf_loaded *loaded = tf_loaded_at(address);
    for (; loaded && *prefixes; prefixes++)
        if (tf_starts_with(basename(loaded->path), *prefixes))
            return true;
    return false;
}

static bool is_in_mpi(uintptr_t address)
{
    static const char *const libraries[] = {"libmpi", "libopen-", "mca_",      "libmca_",
                                            "libuc",  "libpmix",  "libfabric", NULL};
    return has_prefix(address, libraries);
}

/* Nobody would change these, and each takes room in the buffer. */
static bool is_in_runtime(uintptr_t address)
{
    static const char *const libraries[] = {
        "libtracefit", "libc.",   "libc-",   "libpthread", "ld-",          "libstdc++.",
        "libc++",      "libgomp", "libomp.", "libiomp5.",  "libgfortran.", NULL};
    return has_prefix(address, libraries);
}

/* What a stack is in. */
struct site_view {
    struct site_key key;
    const char *call;
    bool in_mpi; /* or it may be */
};

static struct site_view view_of(struct tf_site_anchor anchor, const struct tf_stack_copy *stack)
{
    static struct tf_stack_frame frames[MOST_FRAMES];
    struct site_view view = {.key.anchor = anchor.path};
    unsigned count = stack && stack->count && !(anchor.is_waiting && anchor.path)
                         ? tf_frames_of(stack, frames, MOST_FRAMES)
                         : 0;
    for (unsigned i = 0, depth = 0; i < count && depth < TF_SITE_FRAMES; i++) {
        uintptr_t function = frames[i].function;
        if (frames[i].is_outermost || (anchor.path && frames[i].cfa - sizeof function >= anchor.sp))
            break;
        if (is_in_runtime(frames[i].pc))
            view.call = (depth ? NULL : tf_file_call_at(function)) ?: view.call;
        else if (is_in_mpi(frames[i].pc))
            view.in_mpi = true;
        else if (function)
            view.key.functions[depth++] = function;
    }
    /* MPI's parts for I/O come by dlopen, which tells nobody. */
    uintptr_t beyond = count && !view.key.functions[0] ? frames[count - 1].return_address : 0;
    view.in_mpi |= beyond && !tf_loaded_at(beyond);
    return view;
}

/* Memory that is still kept has been counted before any new site is asked for. */
static struct tf_site_tally *least_needed(struct tally_table *table)
{
    struct tf_site_tally *least = NULL;
    for (struct tf_site_tally *tally = table->tallies; tally < table->tallies + TALLIES; tally++)
        if (!tally->stored && !tally->is_touched && (!least || tally->weight < least->weight))
            least = tally;
    return least;
}

static struct tf_site_tally *tally_of(enum tf_site_kind kind, const struct site_view *view)
{
    struct tally_table *table = &tables[kind];
    struct tf_site_tally *tally = table->tallies;
    while (tally < table->tallies + table->count &&
           memcmp(&tally->key, &view->key, sizeof view->key) != 0)
        tally++;
    if (tally == table->tallies + table->count) {
        if (table->count < TALLIES)
            table->count++;
        else if (!(tally = least_needed(table)))
            return NULL;
        *tally = (struct tf_site_tally){view->key, .site.kind = kind};
    }
    if (view->call)
        TF_PRINT_INTO(tally->site.call, "%s", view->call);
    tally->is_touched = true;
    tally->site.samples++;
    return tally;
}

struct tf_site_tally *tf_site_of(enum tf_site_kind kind, struct tf_site_anchor anchor,
                                 const struct tf_stack_copy *stack)
{
    struct site_view view = view_of(anchor, stack);
    return tally_of(kind, &view);
}

struct tf_site_tally *tf_site_in_files(const struct tf_stack_copy *stack)
{
    struct site_view view = view_of((struct tf_site_anchor){0}, stack);
    return view.call && !view.in_mpi ? tally_of(TF_SITE_FILES, &view) : NULL;
}

void tf_site_keep(struct tf_site_tally *tally, uint64_t bytes)
{
    tally->kept += bytes;
    tally->is_touched = true;
}

void tf_site_spend(struct tf_site_tally *tally, uint64_t ns, const char *file)
{
    struct tf_site *site = &tally->site;
    site->slots[slot] += (float)ns;
    tally->weight += (float)ns;
    if (file)
        site->blocked_ns += (float)ns;
    if (file && *file)
        TF_PRINT_INTO(site->file, "%s",
                      file + strlen(file) - MIN(strlen(file), sizeof site->file - 1));
}

/* What it has taken after the first slot in which it had any, and kept. */
static float growth_of(const float slots[TF_MACHINE_SLOTS])
{
    unsigned first = 0;
    while (first < slot && slots[first] <= 0)
        first++;
    return slots[slot] - slots[first];
}

/* Null unless there is room, or it weighs far more than one that has some. */
static struct tf_site *room_for(struct tally_table *table, const struct tf_site_tally *newcomer)
{
    struct tf_site *site =
        table->stored < MOST_STORED
            ? tf_table_alloc(sizeof *site,
                             table->stored < FEW ? TF_NEED_REGION : TF_NEED_SAMPLED_PATH)
            : NULL;
    if (site) {
        table->stored++;
        tf_table_publish(&machine->sites, site, &site->next);
        return site;
    }
    struct tf_site_tally *least = NULL;
    for (struct tf_site_tally *tally = table->tallies; tally < table->tallies + table->count;
         tally++)
        if (tally->stored && 2 * tally->weight < newcomer->weight &&
            (!least || tally->weight < least->weight))
            least = tally;
    if (least) {
        site = least->stored;
        least->stored = NULL;
        TF_RELEASE(site->kind, (uint32_t)TF_SITE_NONE);
    }
    return site;
}

/* They give way before anything would say that the tables are full. */
static bool has_room_for_frames(void)
{
    const struct tf_header *header = tf_image();
    return TF_LOAD(header->tables_used) < tf_table_room(header) / 100 * (TF_NEED_REGION - 3);
}

static void store_path(struct tf_site_tally *tally)
{
    tally->stored->anchor = tf_ref_of(tally->key.anchor);
    for (unsigned i = 0; i < TF_SITE_FRAMES; i++) {
        struct tf_region_spec spec = {.address = tally->key.functions[i],
                                      .class_ = TF_CLASS_SAMPLE,
                                      .role = TF_ROLE_FUNCTION,
                                      .is_one_of_few = true};
        tally->stored->frames[i] =
            spec.address && has_room_for_frames() ? tf_ref_of(tf_region_define(NULL, &spec)) : 0;
    }
}

void tf_sites_end(void)
{
    const size_t amounts = offsetof(struct tf_site, samples);
    /* A region would make a trace of a process that has recorded nothing. */
    bool has_trace = TF_ACQUIRE(tf_image()->regions);
    EACH_TALLY(tally)
    {
        bool is_memory = tally->site.kind == TF_SITE_MEMORY;
        if (is_memory) {
            tf_slots_note_least(tally->site.slots, tally->kept);
            tally->weight = growth_of(tally->site.slots);
        }
        tally->kept = 0;
        tally->is_touched = false;
        if (!tally->stored && has_trace && tally->weight >= (is_memory ? LEAST_BYTES : LEAST_NS) &&
            (tally->stored = room_for(table, tally)))
            store_path(tally);
        if (!tally->stored)
            continue;
        memcpy((char *)tally->stored + amounts, (char *)&tally->site + amounts,
               sizeof tally->site - amounts);
        TF_RELEASE(tally->stored->kind, tally->site.kind);
    }
    slot_is_new = false;
}
