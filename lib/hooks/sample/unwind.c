#include "hooks/sample/unwind.h"

#include <dlfcn.h>
#include <string.h>
#include <sys/auxv.h>

#include "base/imports.h"
#include "hooks/sample/code.h"
#include "hooks/sample/context.h"
#include "process/address_cache.h"
#include "record/core/region.h"

#define SET_COUNT 8192U

/* To learn a rule, libunwind steps from registers with these values, which no address has. A load
 * through one gives the address with LOADED set. So each result shows how it came about. */
#define SYMBOLIC_SP (UINT64_C(1) << 56)
#define SYMBOLIC_BP (UINT64_C(2) << 56)
#define SYMBOLIC_OTHER (UINT64_C(4) << 56)
#define IS_SYMBOLIC(value) ((value) >> 55 != 0 && (value) >> 63 == 0)
#define LOADED (UINT64_C(1) << 62)

/* How to get from a frame to its caller's. */
enum method {
    FROM_SP = 1, /* the caller's stack pointer is `size` words above this register */
    FROM_BP,
    COMPLEX, /* libunwind has to step each time: a realigned stack, or a signal's frame */
    OUTERMOST,
    NO_UNWIND_INFO,
};

/* All that is cached for one address. */
union rule {
    uint64_t word;
    struct {
        tf_ref region;
        uint32_t method : 3;
        uint32_t ours : 1;     /* the code is tracefit's */
        uint32_t saved_bp : 6; /* in words below the caller's stack pointer, or 0 if it is kept */
        uint32_t size : 22;
    };
};

struct registers {
    uintptr_t ip, sp, bp;
    const ucontext_t *others; /* known in the innermost frame only */
};

/* What the accessors work with. */
struct stepping {
    struct registers registers;
    struct tf_code code;
    struct tf_pages *pages;
    uintptr_t function;
};

static struct {
    __typeof__(unw_create_addr_space) *create_addr_space;
    __typeof__(unw_set_caching_policy) *set_caching_policy;
    __typeof__(unw_init_remote) *init_remote;
    __typeof__(unw_step) *step;
    __typeof__(unw_get_reg) *get_reg;
    __typeof__(unw_is_signal_frame) *is_signal_frame;
    int (*dwarf_search_unwind_table)(unw_addr_space_t, unw_word_t, unw_dyn_info_t *,
                                     unw_proc_info_t *, int, void *);
} unw;

static unw_addr_space_t space;
static uintptr_t vdso;
static struct tf_address_cache_set rules[SET_COUNT];

/* After UNW_ENOINFO libunwind would guess, so every failure is another error. */
static int find_proc_info(unw_addr_space_t unused, unw_word_t ip, unw_proc_info_t *info,
                          int need_unwind_info, void *argument)
{
    (void)unused;
    /* Version 1 with a sorted table of 32-bit offsets: all that linkers write. */
    enum { HEADER = 0x3b031b01, HEADER_SIZE = 12 };
    struct stepping *stepping = argument;
    const uint32_t *table = (const uint32_t *)stepping->code.table;
    if (!table || !tf_is_readable(stepping->code.table & ~(uintptr_t)4095) || table[0] != HEADER)
        return -UNW_EINVAL;
    unw_dyn_info_t description = {
        .start_ip = stepping->code.loaded->module.low,
        .end_ip = stepping->code.loaded->module.high,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = (uintptr_t)table,
                  .table_len = table[2],
                  .table_data = (uintptr_t)table + HEADER_SIZE},
    };
    if (ip < description.start_ip || ip >= description.end_ip ||
        unw.dwarf_search_unwind_table(space, ip, &description, info, need_unwind_info, argument))
        return -UNW_EINVAL;
    stepping->function = info->start_ip;
    return 0;
}

static void put_unwind_info(unw_addr_space_t unused, unw_proc_info_t *info, void *argument)
{
    (void)unused, (void)info, (void)argument;
}

static int get_dyn_info_list_addr(unw_addr_space_t unused, unw_word_t *address, void *argument)
{
    (void)unused, (void)address, (void)argument;
    return -UNW_ENOINFO;
}

static int access_mem(unw_addr_space_t unused, unw_word_t address, unw_word_t *value, int write,
                      void *argument)
{
    (void)unused;
    const struct stepping *stepping = argument;
    *value = address & LOADED ? SYMBOLIC_OTHER : address | LOADED;
    return !write && (IS_SYMBOLIC(address) || tf_read_word(stepping->pages, address, value))
               ? 0
               : -UNW_EINVAL;
}

static int access_reg(unw_addr_space_t unused, unw_regnum_t number, unw_word_t *value, int write,
                      void *argument)
{
    (void)unused;
    const struct registers *registers = &((const struct stepping *)argument)->registers;
    bool known = registers->others && (size_t)number < TF_REGISTER_N;
    *value = number == TF_IP   ? registers->ip
             : number == TF_SP ? registers->sp
             : number == TF_BP ? registers->bp
             : known           ? tf_context_register(registers->others, number)
                               : SYMBOLIC_OTHER;
    return write ? -UNW_EREADONLYREG : 0;
}

/* Returns as unw_step does. `caller->ip` is a return address, unless `*interrupted`. */
static int step(struct stepping *stepping, struct registers *caller, bool *interrupted)
{
    unw_cursor_t cursor;
    int result = unw.init_remote(&cursor, space, stepping);
    if (result == 0)
        result = unw.step(&cursor);
    if (result > 0 &&
        (unw.get_reg(&cursor, TF_IP, &caller->ip) || unw.get_reg(&cursor, TF_SP, &caller->sp) ||
         unw.get_reg(&cursor, TF_BP, &caller->bp)))
        return -UNW_EBADREG;
    *interrupted = result > 0 && unw.is_signal_frame(&cursor) > 0;
    return result;
}

static union rule derive_rule(struct stepping *stepping)
{
    struct registers caller = {0};
    bool interrupted;
    int result = step(stepping, &caller, &interrupted);
    if (!stepping->function || result == 0)
        return (union rule){.method = stepping->function ? OUTERMOST : NO_UNWIND_INFO};
    bool from_bp = caller.sp >= SYMBOLIC_BP;
    uint64_t size = caller.sp - (from_bp ? SYMBOLIC_BP : SYMBOLIC_SP);
    uint64_t saved_bp = caller.bp == SYMBOLIC_BP ? 0 : (caller.sp | LOADED) - caller.bp;
    if (result < 0 || interrupted || caller.ip != ((caller.sp - 8) | LOADED) ||
        (size | saved_bp) % 8 || size / 8 >> 22 || saved_bp / 8 >> 6)
        return (union rule){.method = COMPLEX};
    return (union rule){.method = from_bp ? FROM_BP : FROM_SP,
                        .saved_bp = saved_bp / 8 & 63,
                        .size = size / 8 & 0x3fffff};
}

static tf_ref define(struct tf_thread_state *state, const char *name, uintptr_t address)
{
    struct tf_region_spec spec = {.name = name,
                                  .address = address,
                                  .class_ = TF_CLASS_SAMPLE,
                                  .role = name ? TF_ROLE_ARTIFICIAL : TF_ROLE_FUNCTION};
    return tf_ref_of(tf_region_define(state, &spec));
}

tf_ref tf_sampled_name(struct tf_thread_state *state, const char *name)
{
    return define(state, name, 0);
}

__attribute__((noinline)) static union rule learn(struct tf_thread_state *state,
                                                  struct tf_pages *pages, uintptr_t ip)
{
    struct stepping stepping = {{ip, SYMBOLIC_SP, SYMBOLIC_BP, NULL}, tf_code_at(ip), pages, 0};
    const struct tf_loaded *loaded = stepping.code.loaded;
    union rule rule = derive_rule(&stepping);
    rule.ours = loaded && strncmp(basename(loaded->path), "libtracefit", 11) == 0;
    rule.region = !loaded     ? tf_sampled_name(state, "(code of no file)")
                  : rule.ours ? tf_sampled_name(state, "(tracefit)")
                  : loaded->module.low == vdso
                      ? tf_sampled_name(state, "(vdso)")
                      : define(state, NULL, stepping.function ? stepping.function : ip);
    return rule;
}

__attribute__((noinline)) static bool step_with_libunwind(struct tf_pages *pages,
                                                          struct registers *registers)
{
    struct stepping stepping = {*registers, tf_code_at(registers->ip), pages, 0};
    bool interrupted;
    if (step(&stepping, registers, &interrupted) <= 0)
        return false;
    registers->ip -= !interrupted;
    return true;
}

/* Makes `registers` the caller's, with an `ip` inside its call instruction. */
static bool apply_rule(union rule rule, struct tf_pages *pages, struct registers *registers)
{
    if (rule.method == COMPLEX)
        return step_with_libunwind(pages, registers);
    /* Innermost code without a table is mostly a stub that has not touched the stack. */
    bool guessed = rule.method == NO_UNWIND_INFO;
    uintptr_t base = rule.method == FROM_BP ? registers->bp : registers->sp;
    uintptr_t sp = base + 8 * (guessed ? 1 : (uintptr_t)rule.size);
    if ((guessed && !registers->others) || sp < registers->sp ||
        !tf_read_word(pages, sp - 8, &registers->ip) ||
        (rule.saved_bp && !tf_read_word(pages, sp - 8 * (uintptr_t)rule.saved_bp, &registers->bp)))
        return false;
    registers->sp = sp;
    registers->ip--;
    return !guessed || tf_loaded_at(registers->ip);
}

void tf_unwind_stack(struct tf_thread_state *state, const ucontext_t *context,
                     struct tf_stack *stack)
{
    struct registers registers = {tf_context_register(context, TF_IP),
                                  tf_context_register(context, TF_SP),
                                  tf_context_register(context, TF_BP), context};
    struct tf_pages pages = {0};
    stack->depth = 0;
    for (unsigned frames = 0; frames < TF_MAX_SAMPLED_DEPTH - 2; frames++) {
        uint64_t key = tf_address_cache_key(registers.ip, 1);
        union rule rule = {.word = tf_address_cache_find(rules, SET_COUNT, key)};
        if (TF_UNLIKELY(!rule.word)) {
            rule = learn(state, &pages, registers.ip);
            tf_address_cache_add(rules, SET_COUNT, key, rule.word);
        }
        /* Our wrappers are no part of the program's call paths. */
        if (!rule.ours || !stack->depth)
            stack->regions[stack->depth++] = rule.region;
        if (rule.method == OUTERMOST)
            return;
        if (!apply_rule(rule, &pages, &registers))
            break;
        registers.others = NULL;
        if (registers.ip == UINTPTR_MAX) /* a null return address: the start of a fiber */
            return;
    }
    stack->regions[stack->depth++] = tf_sampled_name(state, "(unknown callers)");
}

#define LOAD(library, name)                                                                        \
    (unw.name = (__typeof__(unw.name))dlsym(library, TF_UNWIND_PREFIX #name))

const char *tf_unwind_load(void)
{
    /* In the program's scope, its _Unwind_ functions would replace those of libgcc. */
    void *library = tf_library_open(TF_UNWIND_LIBRARY, RTLD_NOW);
    if (!library || !LOAD(library, create_addr_space) || !LOAD(library, set_caching_policy) ||
        !LOAD(library, init_remote) || !LOAD(library, step) || !LOAD(library, get_reg) ||
        !LOAD(library, is_signal_frame) || !LOAD(library, dwarf_search_unwind_table))
        return dlerror();
    unw_accessors_t accessors = {.find_proc_info = find_proc_info,
                                 .put_unwind_info = put_unwind_info,
                                 .get_dyn_info_list_addr = get_dyn_info_list_addr,
                                 .access_mem = access_mem,
                                 .access_reg = access_reg};
    if (!(space = unw.create_addr_space(&accessors, 0)))
        return "out of memory";
    unw.set_caching_policy(space, UNW_CACHE_NONE);
    vdso = getauxval(AT_SYSINFO_EHDR);

    /* Its first use sets it up, which must not happen in a signal handler. */
    struct tf_pages pages = {0};
    uintptr_t ip = (uintptr_t)tf_unwind_load;
    struct stepping stepping = {{ip, SYMBOLIC_SP, SYMBOLIC_BP, NULL}, tf_code_at(ip), &pages, 0};
    return derive_rule(&stepping).method == FROM_SP ? NULL
                                                    : TF_UNWIND_LIBRARY
               " cannot read an unwind table";
}
