#include "patch/xray/sleds.h"

#include <stdlib.h>

#include "base/lock.h"
#include "base/segment.h"
#include "hooks/xray/hooks.h"
#include "patch/encoding.h"
#include "process/module.h"

struct function {
    uint8_t *entry;
    const struct tf_sled *sleds; /* the entry's is the first */
    uint32_t sled_count;
    uint8_t mutes;
    bool entry_patched, exits_patched;
};

/* The functions in one segment of a module. A linker may put data between two segments of code, and
 * they may be further apart than a branch reaches. */
struct text {
    struct text *next;
    const void *map;
    struct tf_segment segment;
    struct tf_stubs stubs;
    size_t count;
    struct function functions[]; /* by address */
};

/* Guards the list, and the protection of the pages: two patchers would take it from each other. */
static struct tf_lock lock;
static struct text *texts;

/* They are freed when the next module comes: exit may have been called from inside malloc. */
static struct text *removed;

static void write_exits(const struct text *text, struct function *function, bool patched)
{
    for (uint32_t i = 1; i < function->sled_count; i++)
        tf_sled_write(&function->sleds[i], &text->stubs, patched);
    function->exits_patched = patched;
}

static void apply_mutes(const struct text *text, struct function *function)
{
    bool wanted = !function->mutes;
    if (wanted && !function->exits_patched)
        write_exits(text, function, true);
    if (wanted != function->entry_patched)
        tf_sled_write(function->sleds, &text->stubs, wanted);
    function->entry_patched = wanted;
}

static bool is_patchable(const struct function *function, const struct tf_segment *segment)
{
    for (uint32_t i = 0; i < function->sled_count; i++)
        if (!tf_segment_holds(segment, (uintptr_t)tf_sled_code(&function->sleds[i])) ||
            !tf_sled_is_known(&function->sleds[i]))
            return false;
    return tf_sled_is_entry(function->sleds);
}

static int by_entry(const void *a, const void *b)
{
    const uint8_t *first = ((const struct function *)a)->entry;
    const uint8_t *second = ((const struct function *)b)->entry;
    return (first > second) - (first < second);
}

/* A linker that folds identical functions into one keeps the sleds of each in the map. */
static void sort_without_twins(struct text *text)
{
    qsort(text->functions, text->count, sizeof(struct function), by_entry);
    size_t kept = 0;
    for (size_t i = 0; i < text->count; i++)
        if (!kept || text->functions[i].entry != text->functions[kept - 1].entry)
            text->functions[kept++] = text->functions[i];
    text->count = kept;
}

static struct function function_at(const struct tf_sled *first, const struct tf_sled *end)
{
    const struct tf_sled *next = first + 1;
    while (next < end && !tf_sled_is_entry(next) &&
           tf_sled_function(next) == tf_sled_function(first))
        next++;
    return (struct function){tf_sled_code(first), first, (uint32_t)(next - first), 0, false, false};
}

static struct text *read_map(const struct tf_sled *first, const struct tf_sled *end,
                             const struct tf_segment *segment, struct tf_patching *result)
{
    size_t count = 0;
    for (const struct tf_sled *sled = first; sled < end; sled++)
        count += tf_sled_is_entry(sled) && tf_segment_holds(segment, (uintptr_t)tf_sled_code(sled));
    struct text *text = calloc(1, sizeof *text + count * sizeof(struct function));
    if (!text)
        return NULL;
    *text = (struct text){.map = first, .segment = *segment};
    bool sorted = true;
    struct function function;
    for (const struct tf_sled *sled = first; sled < end; sled += function.sled_count) {
        function = function_at(sled, end);
        if (!tf_segment_holds(segment, (uintptr_t)function.entry))
            continue;
        if (!is_patchable(&function, segment)) {
            if (!result->left_alone++)
                result->example = (uintptr_t)function.entry;
            continue;
        }
        sorted &= !text->count || text->functions[text->count - 1].entry < function.entry;
        text->functions[text->count++] = function;
    }
    if (!sorted)
        sort_without_twins(text);
    return text;
}

static struct text **link_to(const void *map)
{
    struct text **link = &texts;
    while (*link && (*link)->map != map)
        link = &(*link)->next;
    return link;
}

static const char *install(struct text *text)
{
    if (!tf_segment_set_writable(&text->segment, true))
        return "the system forbids writing to code (W^X), which XRay needs; build with 'tracefit "
               "cc --hook instrument-functions', or set TRACEFIT_SAMPLE_PERIOD";
    bool reaches = tf_stubs_near(text->segment.low, text->segment.high, &text->stubs);
    for (size_t i = 0; reaches && i < text->count; i++)
        apply_mutes(text, &text->functions[i]);
    tf_segment_set_writable(&text->segment, false);
    if (!reaches)
        return "there is no free address near its code";
    text->next = texts;
    texts = text;
    return NULL;
}

static const char *take_over(struct text *text, unsigned (*mutes)(uintptr_t))
{
    for (size_t i = 0; i < text->count; i++)
        text->functions[i].mutes = (uint8_t)mutes((uintptr_t)text->functions[i].entry);
    const char *failure = "another thread keeps patching";
    if (tf_lock(&lock, text)) {
        failure = install(text);
        tf_unlock(&lock);
    }
    if (failure)
        free(text);
    return failure;
}

struct tf_patching tf_sleds_add(const void *map, const void *map_end, unsigned (*mutes)(uintptr_t))
{
    struct tf_patching result = {NULL, 0, 0};
    const struct tf_sled *first = map;
    if (first->version != TF_SLED_VERSION)
        return (struct tf_patching){"its XRay sleds are of an unknown version", 0, 0};
    if (!tf_lock(&lock, &first))
        return (struct tf_patching){"another thread keeps patching", 0, 0};
    bool known = *link_to(map);
    struct text *unused = removed;
    removed = NULL;
    tf_unlock(&lock);
    for (struct text *next; unused; unused = next) {
        next = unused->next;
        free(unused);
    }

    struct dl_phdr_info object;
    if (known || !tf_object_at((uintptr_t)map, &object))
        return result;
    /* Sleds that lie in no segment are those of functions that the linker has discarded. */
    for (unsigned i = 0; i < object.dlpi_phnum && !result.failure; i++) {
        struct tf_segment segment = tf_segment_of(&object, &object.dlpi_phdr[i]);
        if (object.dlpi_phdr[i].p_type != PT_LOAD || !(segment.protection & PROT_EXEC))
            continue;
        struct text *text = read_map(first, map_end, &segment, &result);
        if (text && !text->count)
            free(text);
        else
            result.failure = text ? take_over(text, mutes) : "out of memory";
    }
    return result;
}

void tf_sleds_remove(const void *map)
{
    if (!tf_lock(&lock, &map))
        return;
    for (struct text **link, *text; (text = *(link = link_to(map)));) {
        *link = text->next;
        text->next = removed;
        removed = text;
    }
    tf_unlock(&lock);
}

static struct function *find(uintptr_t address, struct text **holder)
{
    for (struct text *text = texts; text; text = text->next) {
        size_t low = 0, high = tf_segment_holds(&text->segment, address) ? text->count : 0;
        while (low < high) {
            size_t middle = (low + high) / 2;
            uintptr_t entry = (uintptr_t)text->functions[middle].entry;
            if (address - entry < TF_SLED_SIZE) {
                *holder = text;
                return &text->functions[middle];
            }
            if (address < entry)
                high = middle;
            else
                low = middle + 1;
        }
    }
    return NULL;
}

static void set_mute(struct function *function, enum tf_mute reason, bool muted)
{
    function->mutes = (uint8_t)(muted ? function->mutes | reason : function->mutes & ~reason);
}

static enum tf_sled_outcome why_not_found(uintptr_t address)
{
    const struct tf_loaded *loaded = tf_loaded_at(address);
    for (const struct text *text = texts; loaded && text; text = text->next)
        if (text->segment.low - loaded->module.low < loaded->module.high - loaded->module.low)
            return TF_SLED_MISSING;
    return TF_SLED_CLOSED;
}

/* A cold part of the function may lie before its entry. */
static struct tf_segment extent_of(const struct text *text, const struct function *function)
{
    struct tf_segment extent = {UINTPTR_MAX, 0, text->segment.protection};
    for (uint32_t i = 0; i < function->sled_count; i++) {
        uintptr_t code = (uintptr_t)tf_sled_code(&function->sleds[i]);
        if (code < extent.low)
            extent.low = code;
        if (code + TF_SLED_SIZE > extent.high)
            extent.high = code + TF_SLED_SIZE;
    }
    return extent;
}

static enum tf_sled_outcome change(uintptr_t address, enum tf_mute reason, bool muted, bool retire)
{
    if (!tf_lock(&lock, &address))
        return TF_SLED_FAILED;
    struct text *text;
    struct function *function = find(address, &text);
    struct tf_segment extent = function ? extent_of(text, function) : (struct tf_segment){0, 0, 0};
    enum tf_sled_outcome outcome = function ? TF_SLED_FAILED : why_not_found(address);
    if (function && tf_segment_set_writable(&extent, true)) {
        outcome = TF_SLED_CHANGED;
        set_mute(function, reason, muted);
        apply_mutes(text, function);
        if (retire && function->mutes)
            write_exits(text, function, false);
        tf_segment_set_writable(&extent, false);
    }
    tf_unlock(&lock);
    return outcome;
}

enum tf_sled_outcome tf_sleds_mute(uintptr_t address, enum tf_mute reason, bool muted)
{
    return change(address, reason, muted, false);
}

void tf_sleds_retire(uintptr_t address)
{
    change(address, 0, false, true);
}

static void mute_if(const struct text *text, struct function *function, enum tf_mute reason,
                    bool muted)
{
    set_mute(function, reason, muted);
    apply_mutes(text, function);
}

static void retire_unless(const struct text *text, struct function *function, enum tf_mute reason,
                          bool is_open)
{
    if ((function->mutes & reason) && function->exits_patched && !is_open)
        write_exits(text, function, false);
}

static void change_each(void (*act)(const struct text *, struct function *, enum tf_mute, bool),
                        enum tf_mute reason, bool (*ask)(uintptr_t))
{
    if (!tf_lock(&lock, &reason))
        return;
    for (struct text *text = texts; text; text = text->next) {
        if (!tf_segment_set_writable(&text->segment, true))
            continue;
        for (size_t i = 0; i < text->count; i++)
            act(text, &text->functions[i], reason, ask((uintptr_t)text->functions[i].entry));
        tf_segment_set_writable(&text->segment, false);
    }
    tf_unlock(&lock);
}

void tf_sleds_mute_each(enum tf_mute reason, bool (*muted)(uintptr_t))
{
    change_each(mute_if, reason, muted);
}

void tf_sleds_retire_each(enum tf_mute reason, bool (*is_open)(uintptr_t))
{
    change_each(retire_unless, reason, is_open);
}
