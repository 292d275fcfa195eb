#include "record/xray/sleds.h"

#include <stdlib.h>
#include <sys/mman.h>

#include "arch/lock.h"
#include "record/module.h"
#include "record/xray/hooks.h"
#include "record/xray/stubs.h"

#define PAGE_SIZE 4096U
#define MAP_VERSION 2

enum sled_kind { SLED_ENTRY, SLED_EXIT, SLED_TAIL, SLED_ENTRY_WITH_ARGUMENTS };

/* An entry of xray_instr_map. Each address is relative to its own field. */
struct sled {
    int64_t address;
    int64_t function;
    uint8_t kind, always, version, padding[13];
};

struct function {
    uint8_t *entry;
    const struct sled *sleds; /* the entry's is the first */
    uint32_t sled_count;
    uint8_t mutes;
    bool entry_patched, exits_patched;
};

struct module {
    struct module *next;
    const void *map;
    struct tf_stubs stubs;
    uint8_t *low, *high;
    size_t count;
    struct function functions[]; /* by address */
};

/* Guards the list, and the protection of the pages: two patchers would take it from each other. */
static struct tf_lock lock;
static struct module *modules;

static uint8_t *code_of(const struct sled *sled)
{
    return (uint8_t *)((uintptr_t)&sled->address + (uintptr_t)sled->address);
}

static uintptr_t function_of(const struct sled *sled)
{
    return (uintptr_t)&sled->function + (uintptr_t)sled->function;
}

/* As compiled, a sled's first two bytes jump over the rest or return. So the rest can be written at
 * leisure, and one aligned store of those two switches it while other threads run it. */
static void write_sled(const struct sled *sled, const struct tf_stubs *stubs, bool patched)
{
    uint8_t *code = code_of(sled);
    bool is_exit = sled->kind == SLED_EXIT;
    /* Unpatching turns a call into a test of %eax, which costs less than clang's jump. */
    uint16_t head = is_exit ? 0x90c3 /* ret */ : (uint16_t)(code[1] << 8 | 0xa9);
    if (patched) {
        const uint8_t *hook = is_exit                   ? stubs->leave
                              : sled->kind == SLED_TAIL ? stubs->tail
                                                        : stubs->enter;
        uint32_t distance = (uint32_t)(hook - (code + TF_SLED_BRANCH_SIZE));
        uint8_t rest[TF_SLED_SIZE - 2] = {(uint8_t)(distance >> 8),
                                          (uint8_t)(distance >> 16),
                                          (uint8_t)(distance >> 24),
                                          /* nopw */ 0x66,
                                          0x0f,
                                          0x1f,
                                          0x44,
                                          0x00,
                                          0x00};
        for (unsigned i = 0; i < sizeof rest; i++)
            if (code[2 + i] != rest[i])
                code[2 + i] = rest[i];
        head = (uint16_t)(distance << 8 | (is_exit ? 0xe9 /* jmp */ : 0xe8 /* call */));
    }
    TF_RELEASE(*(uint16_t *)code, head);
}

static void write_exits(const struct module *module, struct function *function, bool patched)
{
    for (uint32_t i = 1; i < function->sled_count; i++)
        if (function->sleds[i].kind == SLED_EXIT || function->sleds[i].kind == SLED_TAIL)
            write_sled(&function->sleds[i], &module->stubs, patched);
    function->exits_patched = patched;
}

static void apply_mutes(const struct module *module, struct function *function)
{
    bool wanted = !function->mutes;
    if (wanted && !function->exits_patched)
        write_exits(module, function, true);
    if (wanted != function->entry_patched)
        write_sled(function->sleds, &module->stubs, wanted);
    function->entry_patched = wanted;
}

static bool set_writable(const uint8_t *low, const uint8_t *high, bool writable)
{
    uintptr_t page = (uintptr_t)low & ~(uintptr_t)(PAGE_SIZE - 1);
    return TF_SYSCALL(SYS_mprotect, page, (uintptr_t)high - page,
                      PROT_READ | PROT_EXEC | (writable ? PROT_WRITE : 0)) == 0;
}

/* A function whose sleds are not what we know (a return thunk, say) is left alone. */
static bool is_patchable(const struct function *function)
{
    for (uint32_t i = 0; i < function->sled_count; i++) {
        const struct sled *sled = &function->sleds[i];
        const uint8_t *code = code_of(sled);
        bool is_entry = sled->kind == SLED_ENTRY || sled->kind == SLED_ENTRY_WITH_ARGUMENTS;
        if (is_entry != (i == 0))
            return false;
        if (sled->kind <= SLED_ENTRY_WITH_ARGUMENTS &&
            ((uintptr_t)code % 2 || code[0] != (sled->kind == SLED_EXIT ? 0xc3 : 0xeb)))
            return false;
    }
    return true;
}

static int by_entry(const void *a, const void *b)
{
    const uint8_t *first = ((const struct function *)a)->entry;
    const uint8_t *second = ((const struct function *)b)->entry;
    return (first > second) - (first < second);
}

static const struct sled *end_of_function(const struct sled *sled, const struct sled *end)
{
    const struct sled *next = sled + 1;
    while (next < end && function_of(next) == function_of(sled))
        next++;
    return next;
}

static struct module *read_map(const struct sled *first, const struct sled *end, size_t *left_out)
{
    size_t count = 0;
    for (const struct sled *sled = first; sled < end; sled = end_of_function(sled, end))
        count++;
    struct module *module = calloc(1, sizeof *module + count * sizeof(struct function));
    if (!module)
        return NULL;
    module->map = first;
    module->low = module->high = code_of(first);
    for (const struct sled *sled = first; sled < end; sled++) {
        if (code_of(sled) < module->low)
            module->low = code_of(sled);
        if (code_of(sled) + TF_SLED_SIZE > module->high)
            module->high = code_of(sled) + TF_SLED_SIZE;
    }
    bool sorted = true;
    for (const struct sled *sled = first, *next; sled < end; sled = next) {
        next = end_of_function(sled, end);
        struct function function = {code_of(sled), sled, (uint32_t)(next - sled), 0, false, false};
        if (!is_patchable(&function))
            continue;
        sorted &= !module->count || module->functions[module->count - 1].entry < function.entry;
        module->functions[module->count++] = function;
    }
    if (!sorted)
        qsort(module->functions, module->count, sizeof(struct function), by_entry);
    *left_out = count - module->count;
    return module;
}

static struct module **link_to(const void *map)
{
    struct module **link = &modules;
    while (*link && (*link)->map != map)
        link = &(*link)->next;
    return link;
}

static const char *install(struct module *module)
{
    if (!tf_stubs_near(module->low, module->high, &module->stubs))
        return "there is no free address near it";
    if (!set_writable(module->low, module->high, true))
        return "the system forbids writing to code";
    for (size_t i = 0; i < module->count; i++)
        apply_mutes(module, &module->functions[i]);
    set_writable(module->low, module->high, false);
    module->next = modules;
    modules = module;
    return NULL;
}

const char *tf_sleds_add(const void *map, const void *map_end, unsigned (*mutes)(uintptr_t))
{
    const struct sled *first = map;
    if (first->version != MAP_VERSION)
        return "its XRay sleds are of an unknown version";
    if (!tf_lock(&lock, &first))
        return "another thread keeps patching";
    bool known = *link_to(map);
    tf_unlock(&lock);
    if (known)
        return NULL;

    size_t left_out;
    struct module *module = read_map(first, map_end, &left_out);
    if (!module)
        return "out of memory";
    for (size_t i = 0; i < module->count; i++)
        module->functions[i].mutes = (uint8_t)mutes((uintptr_t)module->functions[i].entry);

    const char *failure = "another thread keeps patching";
    if (tf_lock(&lock, module)) {
        failure = install(module);
        tf_unlock(&lock);
    }
    if (failure)
        free(module);
    return failure    ? failure
           : left_out ? "some of its functions have sleds of an unknown form"
                      : NULL;
}

void tf_sleds_remove(const void *map)
{
    if (!tf_lock(&lock, &map))
        return;
    struct module **link = link_to(map);
    struct module *module = *link;
    if (module)
        *link = module->next;
    tf_unlock(&lock);
    free(module);
}

static struct function *find(uintptr_t address, struct module **holder)
{
    for (struct module *module = modules; module; module = module->next) {
        if (address < (uintptr_t)module->low || address >= (uintptr_t)module->high)
            continue;
        size_t low = 0, high = module->count;
        while (low < high) {
            size_t middle = (low + high) / 2;
            uintptr_t entry = (uintptr_t)module->functions[middle].entry;
            if (address - entry < TF_SLED_SIZE) {
                *holder = module;
                return &module->functions[middle];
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
    for (const struct module *module = modules; loaded && module; module = module->next)
        if ((uintptr_t)module->low - loaded->module.low < loaded->module.high - loaded->module.low)
            return TF_SLED_MISSING;
    return TF_SLED_CLOSED;
}

static enum tf_sled_outcome change(uintptr_t address, enum tf_mute reason, bool muted, bool retire)
{
    if (!tf_lock(&lock, &address))
        return TF_SLED_FAILED;
    struct module *module;
    struct function *function = find(address, &module);
    const uint8_t *high = NULL;
    for (uint32_t i = 0; function && i < function->sled_count; i++)
        if (code_of(&function->sleds[i]) + TF_SLED_SIZE > high)
            high = code_of(&function->sleds[i]) + TF_SLED_SIZE;
    /* A cold part of the function may lie before its entry. */
    const uint8_t *low = high;
    for (uint32_t i = 0; function && i < function->sled_count; i++)
        if (code_of(&function->sleds[i]) < low)
            low = code_of(&function->sleds[i]);

    enum tf_sled_outcome outcome = function ? TF_SLED_FAILED : why_not_found(address);
    if (function && set_writable(low, high, true)) {
        outcome = TF_SLED_CHANGED;
        set_mute(function, reason, muted);
        apply_mutes(module, function);
        if (retire && function->mutes)
            write_exits(module, function, false);
        set_writable(low, high, false);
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

static void mute_if(const struct module *module, struct function *function, enum tf_mute reason,
                    bool muted)
{
    set_mute(function, reason, muted);
    apply_mutes(module, function);
}

static void retire_unless(const struct module *module, struct function *function,
                          enum tf_mute reason, bool is_open)
{
    if ((function->mutes & reason) && function->exits_patched && !is_open)
        write_exits(module, function, false);
}

static void change_each(void (*act)(const struct module *, struct function *, enum tf_mute, bool),
                        enum tf_mute reason, bool (*ask)(uintptr_t))
{
    if (!tf_lock(&lock, &reason))
        return;
    for (struct module *module = modules; module; module = module->next) {
        if (!set_writable(module->low, module->high, true))
            continue;
        for (size_t i = 0; i < module->count; i++)
            act(module, &module->functions[i], reason, ask((uintptr_t)module->functions[i].entry));
        set_writable(module->low, module->high, false);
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
