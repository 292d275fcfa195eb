/* The formats are those of the Linux Standard Base, "Exception Frames", and DWARF 5, 6.4. */
#include "monitor/stacks/cfi.h"

#include <dwarf.h>
#include <link.h>
#include <string.h>

#include "base/unwind_index.h"
#include "monitor/stacks/machine.h"
#include "monitor/stacks/peek.h"

#define MAX_REMEMBERED 8U

struct cfi_reader {
    uintptr_t at, end;
    bool failed;
};

/* A common information entry: what several functions share. */
struct cie {
    uint64_t code_unit, return_register;
    int64_t data_unit;
    uint8_t address_encoding;
    bool has_augmentation;
    struct cfi_reader instructions;
};

static uint64_t take(struct cfi_reader *reader, size_t size)
{
    uint64_t value = 0;
    reader->failed |=
        reader->at + size > reader->end || !tf_peek_constant(&value, reader->at, size);
    reader->at += size;
    return reader->failed ? 0 : value;
}

static uint64_t take_leb128(struct cfi_reader *reader, bool is_signed)
{
    uint64_t value = 0;
    for (unsigned shift = 0; shift < 63; shift += 7) {
        uint64_t byte = take(reader, 1);
        value |= (byte & 127) << shift;
        if (byte < 128)
            return is_signed && (byte & 64) ? value | ~UINT64_C(0) << shift << 7 : value;
    }
    reader->failed = true;
    return 0;
}

static uint64_t take_unsigned(struct cfi_reader *reader)
{
    return take_leb128(reader, false);
}

static int32_t take_offset(struct cfi_reader *reader, bool is_signed, int64_t unit)
{
    return (int32_t)(take_leb128(reader, is_signed) * (uint64_t)unit);
}

/* The size of an encoded address. Linkers that write a search table use none of the others. */
static size_t size_of(unsigned encoding)
{
    return (encoding & 7) == DW_EH_PE_udata4 ? 4 : 8;
}

/* An entry begins with its length. */
static struct cfi_reader entry_at(uintptr_t address)
{
    struct cfi_reader reader = {address, address + 4, false};
    uint64_t length = take(&reader, 4);
    reader.end += length;
    return reader;
}

static uintptr_t find_table(uintptr_t header, uintptr_t bias)
{
    ElfW(Ehdr) file;
    if (!tf_peek_constant(&file, header, sizeof file) || memcmp(file.e_ident, ELFMAG, SELFMAG) != 0)
        return 0;
    /* It is one of the last. */
    for (unsigned i = file.e_phnum; i--;) {
        ElfW(Phdr) segment;
        if (!tf_peek_constant(&segment, header + file.e_phoff + i * sizeof segment, sizeof segment))
            break;
        if (segment.p_type == PT_GNU_EH_FRAME)
            return bias + segment.p_vaddr;
    }
    return 0;
}

/* The entry of the last function that begins at or before `pc`, or 0. */
static uintptr_t search(uintptr_t table, uintptr_t pc, uintptr_t *function)
{
    struct tf_unwind_index head;
    if (!table || !tf_peek_constant(&head, table, sizeof head) ||
        !tf_unwind_index_in(&head, SIZE_MAX))
        return 0;
    uintptr_t entry = 0;
    for (uint32_t low = 0, high = head.count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        int32_t row[2];
        if (!tf_peek_constant(row, table + sizeof head + middle * sizeof row, sizeof row))
            return 0;
        if (table + (uintptr_t)(intptr_t)row[0] > pc) {
            high = middle;
            continue;
        }
        *function = table + (uintptr_t)(intptr_t)row[0];
        entry = table + (uintptr_t)(intptr_t)row[1];
        low = middle + 1;
    }
    return entry;
}

static struct cie read_cie(uintptr_t address)
{
    struct cie cie = {0};
    struct cfi_reader reader = entry_at(address);
    reader.failed |= take(&reader, 4) != 0;
    uint64_t version = take(&reader, 1);
    struct cfi_reader letters = reader;
    while (take(&reader, 1))
        continue;
    cie.code_unit = take_unsigned(&reader);
    cie.data_unit = (int64_t)take_leb128(&reader, true);
    cie.return_register = version == 1 ? take(&reader, 1) : take_unsigned(&reader);
    if ((cie.has_augmentation = take(&letters, 1) == 'z')) {
        uint64_t size = take_unsigned(&reader);
        struct cfi_reader data = reader;
        reader.at += size;
        for (uint64_t letter; (letter = take(&letters, 1));) {
            unsigned encoding = letter == 'S' ? 0 : (unsigned)take(&data, 1);
            if (letter == 'R')
                cie.address_encoding = (uint8_t)encoding;
            else if (letter == 'P')
                data.at += size_of(encoding);
        }
    }
    cie.instructions = reader;
    return cie;
}

/* Skips an expression. True if it was the frame pointer plus `*offset`, and with `loads` what is
 * stored there. */
static bool take_bp_expression(struct cfi_reader *reader, bool loads, int32_t *offset)
{
    uint64_t size = take_unsigned(reader);
    struct cfi_reader expression = {reader->at, reader->at + size, reader->failed};
    reader->at += size;
    if (take(&expression, 1) != DW_OP_breg0 + TF_DWARF_BP)
        return false;
    *offset = take_offset(&expression, true, 1);
    return (!loads || take(&expression, 1) == DW_OP_deref) && expression.at == expression.end;
}

static void set_cfa_register(struct tf_cfi *rule, uint64_t number)
{
    if (rule->cfa_method != TF_CFA_OUTERMOST)
        rule->cfa_method = number == TF_DWARF_SP   ? TF_CFA_FROM_SP
                           : number == TF_DWARF_BP ? TF_CFA_FROM_BP
                                                   : TF_CFA_UNKNOWN;
}

static void set_register(struct tf_cfi *rule, uint64_t number, enum tf_bp_method method,
                         int32_t offset)
{
    if (number == TF_DWARF_BP) {
        rule->bp_method = (uint8_t)method;
        rule->bp_offset = offset;
    }
}

/* An instruction whose first operand is a register that it saves or restores. */
static void define_register(struct cfi_reader *reader, const struct cie *cie, unsigned operation,
                            struct tf_cfi *rule)
{
    uint64_t number = take_unsigned(reader);
    int32_t offset = 0;
    enum tf_bp_method method = TF_BP_UNKNOWN;
    switch (operation) {
    case DW_CFA_offset_extended:
    case DW_CFA_offset_extended_sf:
        offset = take_offset(reader, operation == DW_CFA_offset_extended_sf, cie->data_unit);
        method = TF_BP_AT_CFA;
        break;
    case DW_CFA_restore_extended:
    case DW_CFA_same_value:
        method = TF_BP_KEPT;
        break;
    case DW_CFA_undefined:
        if (number == cie->return_register)
            rule->cfa_method = TF_CFA_OUTERMOST;
        break;
    case DW_CFA_register:
    case DW_CFA_val_offset:
    case DW_CFA_val_offset_sf:
        take_unsigned(reader);
        break;
    case DW_CFA_expression:
    case DW_CFA_val_expression:
        if (take_bp_expression(reader, false, &offset) && operation == DW_CFA_expression)
            method = TF_BP_AT_BP;
        break;
    default:
        reader->failed = true;
    }
    set_register(rule, number, method, offset);
}

/* An instruction that neither advances nor uses the stack of rules. */
static void define(struct cfi_reader *reader, const struct cie *cie, unsigned operation,
                   struct tf_cfi *rule)
{
    bool factored = operation == DW_CFA_def_cfa_sf || operation == DW_CFA_def_cfa_offset_sf;
    switch (operation < 64 ? operation : operation & 0xc0) {
    case DW_CFA_nop:
        break;
    case DW_CFA_offset:
        set_register(rule, operation & 63, TF_BP_AT_CFA,
                     take_offset(reader, false, cie->data_unit));
        break;
    case DW_CFA_restore:
        set_register(rule, operation & 63, TF_BP_KEPT, 0);
        break;
    case DW_CFA_def_cfa_register:
        set_cfa_register(rule, take_unsigned(reader));
        break;
    case DW_CFA_def_cfa:
    case DW_CFA_def_cfa_sf:
        set_cfa_register(rule, take_unsigned(reader));
        __attribute__((fallthrough));
    case DW_CFA_def_cfa_offset:
    case DW_CFA_def_cfa_offset_sf:
        rule->cfa_offset = take_offset(reader, factored, factored ? cie->data_unit : 1);
        break;
    case DW_CFA_def_cfa_expression:
        rule->cfa_method =
            take_bp_expression(reader, true, &rule->cfa_offset) ? TF_CFA_AT_BP : TF_CFA_UNKNOWN;
        break;
    case DW_CFA_GNU_args_size:
        take_unsigned(reader);
        break;
    default:
        define_register(reader, cie, operation, rule);
    }
}

/* Follows the instructions up to `distance` bytes into the function. False if it could not. */
static bool interpret(struct cfi_reader reader, const struct cie *cie, uint64_t distance,
                      struct tf_cfi *rule)
{
    struct tf_cfi remembered[MAX_REMEMBERED];
    unsigned depth = 0;
    for (uint64_t place = 0; place <= distance && reader.at < reader.end && !reader.failed;) {
        unsigned operation = (unsigned)take(&reader, 1);
        if ((operation & 0xc0) == DW_CFA_advance_loc)
            place += (operation & 63) * cie->code_unit;
        else if (operation >= DW_CFA_advance_loc1 && operation <= DW_CFA_advance_loc4)
            place += take(&reader, (size_t)1 << (operation - DW_CFA_advance_loc1)) * cie->code_unit;
        else if (operation == DW_CFA_remember_state && depth < MAX_REMEMBERED)
            remembered[depth++] = *rule;
        else if (operation == DW_CFA_restore_state && depth)
            *rule = remembered[--depth];
        else
            define(&reader, cie, operation, rule);
    }
    return !reader.failed;
}

struct tf_cfi tf_cfi_at(uintptr_t pc, uintptr_t header, uintptr_t bias)
{
    struct tf_cfi rule = {0};
    uintptr_t entry = search(find_table(header, bias), pc, &rule.function);
    if (!entry)
        return (struct tf_cfi){0};
    struct cfi_reader reader = entry_at(entry);
    struct cie cie = read_cie(entry + 4 - take(&reader, 4));
    reader.at += size_of(cie.address_encoding);
    rule.size = (uint32_t)take(&reader, size_of(cie.address_encoding));
    uint64_t augmentation = cie.has_augmentation ? take_unsigned(&reader) : 0;
    reader.at += augmentation;
    if (pc - rule.function >= rule.size)
        return (struct tf_cfi){0};
    if (!interpret(cie.instructions, &cie, 0, &rule) ||
        !interpret(reader, &cie, pc - rule.function, &rule))
        rule.cfa_method = TF_CFA_UNKNOWN;
    return rule;
}
