#include "hooks/sample/unwind.h"

#include <dlfcn.h>
#include <limits.h>
#include <string.h>
#include <sys/auxv.h>

#include "base/imports.h"
#include "hooks/sample/context.h"
#include "loader/scan.h"
#include "process/address_cache.h"
#include "record/core/region.h"

/* libunwind dictates the parameters of the accessors. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

#define RULE_SETS 8192U
#define TABLE_SETS 64U
#define NO_TABLE 1U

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

struct tf_code {
    const struct tf_loaded *loaded; /* null if it is in no module, as the code of a JIT is */
    uintptr_t table;                /* its .eh_frame_hdr, or 0 */
};

/* Pages that were found readable. Start with zeros, and do not keep it beyond one sample. */
struct tf_pages {
    uintptr_t known[16];
};

/* False if `address` is not aligned or cannot be read. */
__attribute__((no_sanitize("address"))) static inline bool
read_word(struct tf_pages *pages, uintptr_t address, uintptr_t *word)
{
    uintptr_t page = address & ~(uintptr_t)4095;
    uintptr_t *known = &pages->known[page / 4096 % (sizeof pages->known / sizeof *pages->known)];
    if (address % sizeof *word || !page || (*known != page && !tf_is_readable(page)))
        return false;
    *known = page;
    *word = *(const uintptr_t *)address;
    return true;
}

/* From a tf_loaded that is known to be mapped still, to its unwind table or NO_TABLE. */
static struct tf_address_cache_set tables[TABLE_SETS];

/* The latest mapping that turned out to be no module. Two threads may mix theirs up: then some
 * addresses go without a name. */
static struct {
    uintptr_t low, high;
    uint64_t unloads;
} foreign;

struct maps_line {
    uintptr_t low, high, offset, inode;
    const char *path;
};

/* Also skips the rest of the field, and the separators after it. */
static uintptr_t take_number(const char **text)
{
    uintptr_t number = 0;
    const char *at = *text;
    for (; (*at >= '0' && *at <= '9') || (*at >= 'a' && *at <= 'f'); at++)
        number = number * 16 + (uintptr_t)(*at <= '9' ? *at - '0' : *at - 'a' + 10);
    if (at != *text && *at == '-')
        at++;
    else
        at += strcspn(at, " ");
    *text = at + strspn(at, " ");
    return number;
}

/* "LOW-HIGH PERMISSIONS OFFSET DEVICE INODE PATH". Inodes are only compared, so any base does. */
static struct maps_line parse(const char *line)
{
    uintptr_t fields[6];
    for (unsigned i = 0; i < 6; i++)
        fields[i] = take_number(&line);
    return (struct maps_line){fields[0], fields[1], fields[3], fields[5], line};
}

/* Finds the mapping of `address`, whose path is then in `text`. Returns where the start of its file
 * is mapped, or 0. */
static uintptr_t find_mapping(uintptr_t address, struct maps_line *found, char *text, size_t size)
{
    long file = tf_open_file("/proc/thread-self/maps", O_RDONLY);
    struct maps_line first = {0}, mapping = {0};
    size_t filled = 0;
    while (file >= 0 && mapping.high <= address) {
        long got = TF_SYSCALL(SYS_read, file, text + filled, size - filled);
        if (got <= 0)
            break;
        filled += (size_t)got;
        char *line = text, *end;
        while (mapping.high <= address && (end = memchr(line, '\n', filled))) {
            *end = '\0';
            mapping = parse(line);
            /* In a small file, a later segment may start in the first page too. */
            if (!mapping.offset && (mapping.inode != first.inode || !mapping.inode))
                first = mapping;
            filled -= (size_t)(end + 1 - line);
            line = end + 1;
        }
        if (mapping.high <= address)
            memmove(text, line, filled);
    }
    if (file >= 0)
        TF_SYSCALL(SYS_close, file);
    if (address < mapping.low || address >= mapping.high)
        return 0;
    *found = mapping;
    bool is_file = mapping.inode || strcmp(mapping.path, "[vdso]") == 0;
    return is_file && first.inode == mapping.inode ? first.low : 0;
}

/* What the dynamic linker would say of the file at `base`. False if that is no module. */
static bool read_headers(uintptr_t base, struct dl_phdr_info *info, uintptr_t *table)
{
    const ElfW(Ehdr) *file = (const ElfW(Ehdr) *)base;
    if (!base || !tf_is_readable(base) || memcmp(file->e_ident, ELFMAG, SELFMAG) != 0 ||
        file->e_phoff + file->e_phnum * sizeof(ElfW(Phdr)) > 4096)
        return false;
    info->dlpi_phdr = (const ElfW(Phdr) *)(base + file->e_phoff);
    info->dlpi_phnum = file->e_phnum;
    bool placed = false;
    for (unsigned i = 0; i < file->e_phnum; i++) {
        const ElfW(Phdr) *segment = &info->dlpi_phdr[i];
        if (segment->p_type == PT_LOAD && !placed) {
            info->dlpi_addr = base - (segment->p_vaddr - segment->p_offset);
            placed = true;
        }
        if (segment->p_type == PT_GNU_EH_FRAME && placed)
            *table = info->dlpi_addr + segment->p_vaddr;
    }
    return placed;
}

static struct tf_code ask_kernel(uintptr_t address)
{
    struct tf_code code = {NULL, 0};
    uint64_t unloads = tf_unload_count();
    if (address >= TF_LOAD(foreign.low) && address < TF_LOAD(foreign.high) &&
        unloads == TF_LOAD(foreign.unloads))
        return code;
    char text[2 * PATH_MAX];
    struct maps_line mapping = {0};
    struct dl_phdr_info info = {0};
    if (read_headers(find_mapping(address, &mapping, text, sizeof text), &info, &code.table)) {
        info.dlpi_name = mapping.path;
        code.loaded = tf_modules_notice(&info);
    } else if (mapping.high) {
        TF_STORE(foreign.low, mapping.low);
        TF_STORE(foreign.high, mapping.high);
        TF_STORE(foreign.unloads, unloads);
    }
    return code;
}

/* The module that an address is in, and its unwind table. The signal may have interrupted the
 * dynamic linker or malloc, so this asks only the kernel. Takes 10 KiB of stack. */
static struct tf_code code_at(uintptr_t address)
{
    struct tf_code code = {tf_loaded_at(address), 0};
    if (code.loaded)
        code.table = tf_address_cache_find(tables, TABLE_SETS,
                                           tf_address_cache_key((uintptr_t)code.loaded, 0));
    if (!code.table) {
        struct dl_phdr_info info;
        /* The executable is never unmapped. The kernel may not name it, if it has moved its code to
         * anonymous huge pages. */
        if (!code.loaded || !code.loaded->module.is_program ||
            !read_headers(code.loaded->module.low, &info, &code.table))
            code = ask_kernel(address);
        if (code.loaded)
            tf_address_cache_add(tables, TABLE_SETS,
                                 tf_address_cache_key((uintptr_t)code.loaded, 0),
                                 code.table ? code.table : NO_TABLE);
    }
    if (code.table == NO_TABLE)
        code.table = 0;
    return code;
}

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
static struct tf_address_cache_set rules[RULE_SETS];

/* After UNW_ENOINFO libunwind would guess, so every failure is another error. */
static int find_proc_info(unw_addr_space_t unused, unw_word_t ip, unw_proc_info_t *info,
                          int need_unwind_info, void *argument)
{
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
}

static int get_dyn_info_list_addr(unw_addr_space_t unused, unw_word_t *address, void *argument)
{
    return -UNW_ENOINFO;
}

static int access_mem(unw_addr_space_t unused, unw_word_t address, unw_word_t *value, int write,
                      void *argument)
{
    const struct stepping *stepping = argument;
    *value = address & LOADED ? SYMBOLIC_OTHER : address | LOADED;
    return !write && (IS_SYMBOLIC(address) || read_word(stepping->pages, address, value))
               ? 0
               : -UNW_EINVAL;
}

static int access_reg(unw_addr_space_t unused, unw_regnum_t number, unw_word_t *value, int write,
                      void *argument)
{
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
    struct stepping stepping = {{ip, SYMBOLIC_SP, SYMBOLIC_BP, NULL}, code_at(ip), pages, 0};
    const struct tf_loaded *loaded = stepping.code.loaded;
    union rule rule = derive_rule(&stepping);
    rule.ours = loaded && strncmp(basename(loaded->path), "libtracefit", 11) == 0;
    const char *name = !loaded                      ? "(code of no file)"
                       : rule.ours                  ? "(tracefit)"
                       : loaded->module.low == vdso ? "(vdso)"
                                                    : NULL;
    rule.region = define(state, name, name ? 0 : stepping.function ? stepping.function : ip);
    return rule;
}

__attribute__((noinline)) static bool step_with_libunwind(struct tf_pages *pages,
                                                          struct registers *registers)
{
    struct stepping stepping = {*registers, code_at(registers->ip), pages, 0};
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
        !read_word(pages, sp - 8, &registers->ip) ||
        (rule.saved_bp && !read_word(pages, sp - 8 * (uintptr_t)rule.saved_bp, &registers->bp)))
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
        union rule rule = {.word = tf_address_cache_find(rules, RULE_SETS, key)};
        if (TF_UNLIKELY(!rule.word)) {
            rule = learn(state, &pages, registers.ip);
            tf_address_cache_add(rules, RULE_SETS, key, rule.word);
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
    struct stepping stepping = {{ip, SYMBOLIC_SP, SYMBOLIC_BP, NULL}, code_at(ip), &pages, 0};
    if (derive_rule(&stepping).method != FROM_SP)
        return TF_UNWIND_LIBRARY " cannot read an unwind table";
    return NULL;
}
