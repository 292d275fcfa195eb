#include "hooks/sample/rule.h"

#include <dlfcn.h>

#include "base/descriptors.h"
#include "base/imports.h"
#include "hooks/sample/context.h"

/* libunwind dictates the parameters of the accessors. */
#pragma GCC diagnostic ignored "-Wunused-parameter"

/* To learn a rule, libunwind steps from registers with these values, which no address has. A load
 * through one gives the address with LOADED set. So each result shows how it came about. */
#define SYMBOLIC_SP (UINT64_C(1) << 56)
#define SYMBOLIC_BP (UINT64_C(2) << 56)
#define SYMBOLIC_OTHER (UINT64_C(4) << 56)
#define IS_SYMBOLIC(value) ((value) >> 55 != 0 && (value) >> 63 == 0)
#define LOADED (UINT64_C(1) << 62)

/* What the accessors work with. */
struct stepping {
    struct tf_registers registers;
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
    return !write && (IS_SYMBOLIC(address) || tf_read_word(stepping->pages, address, value))
               ? 0
               : -UNW_EINVAL;
}

static int access_reg(unw_addr_space_t unused, unw_regnum_t number, unw_word_t *value, int write,
                      void *argument)
{
    const struct tf_registers *registers = &((const struct stepping *)argument)->registers;
    bool known = registers->others && (size_t)number < TF_REGISTER_N;
    *value = number == TF_IP   ? registers->ip
             : number == TF_SP ? registers->sp
             : number == TF_BP ? registers->bp
             : known           ? tf_context_register(registers->others, number)
                               : SYMBOLIC_OTHER;
    return write ? -UNW_EREADONLYREG : 0;
}

/* Returns as unw_step does. `caller->ip` is a return address, unless `*interrupted`. */
static int step(struct stepping *stepping, struct tf_registers *caller, bool *interrupted)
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

struct tf_unwind_rule tf_unwind_rule_at(struct tf_code code, uintptr_t ip, struct tf_pages *pages,
                                        uintptr_t *function)
{
    struct stepping stepping = {{ip, SYMBOLIC_SP, SYMBOLIC_BP, NULL}, code, pages, 0};
    struct tf_registers caller = {0};
    bool interrupted;
    int result = step(&stepping, &caller, &interrupted);
    *function = stepping.function;
    if (!stepping.function || result == 0)
        return (struct tf_unwind_rule){.method =
                                           *function ? TF_UNWIND_OUTERMOST : TF_UNWIND_NO_TABLE};
    uint64_t below_bp = SYMBOLIC_BP - (caller.sp ^ LOADED);
    if (result > 0 && !interrupted && below_bp % 8 == 0 && below_bp < 512 &&
        caller.bp == (SYMBOLIC_BP | LOADED))
        return (struct tf_unwind_rule){.method = TF_UNWIND_AT_BP, .size = below_bp / 8 & 63};
    bool from_bp = caller.sp >= SYMBOLIC_BP;
    uint64_t size = caller.sp - (from_bp ? SYMBOLIC_BP : SYMBOLIC_SP);
    uint64_t saved_bp = caller.bp == SYMBOLIC_BP ? 0 : (caller.sp | LOADED) - caller.bp;
    if (result < 0 || interrupted || caller.ip != ((caller.sp - 8) | LOADED) ||
        (size | saved_bp) % 8 || size / 8 >> 21 || saved_bp / 8 >> 6)
        return (struct tf_unwind_rule){.method = TF_UNWIND_COMPLEX};
    return (struct tf_unwind_rule){.method = from_bp ? TF_UNWIND_FROM_BP : TF_UNWIND_FROM_SP,
                                   .saved_bp = saved_bp / 8 & 63,
                                   .size = size / 8 & 0x1fffff};
}

bool tf_unwind_step(struct tf_pages *pages, struct tf_registers *registers)
{
    struct stepping stepping = {*registers, tf_code_at(registers->ip), pages, 0};
    bool interrupted;
    if (step(&stepping, registers, &interrupted) <= 0)
        return false;
    registers->ip -= !interrupted;
    return true;
}

#define LOAD(library, name)                                                                        \
    (unw.name = (__typeof__(unw.name))dlsym(library, TF_UNWIND_PREFIX #name))

static const char *load(void)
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

    /* Its first use sets it up, which must not happen in a signal handler. */
    struct tf_pages pages = {0};
    uintptr_t ip = (uintptr_t)load, function;
    if (tf_unwind_rule_at(tf_code_at(ip), ip, &pages, &function).method != TF_UNWIND_FROM_SP)
        return TF_UNWIND_LIBRARY " cannot read an unwind table";
    return NULL;
}

/* libunwind opens a pipe, which must not get the numbers that the program expects. */
const char *tf_unwind_load(void)
{
    fd_set taken;
    tf_descriptors_take_low(&taken);
    const char *failure = load();
    tf_descriptors_free_low(&taken);
    return failure;
}
