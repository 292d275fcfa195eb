#include "symbols/plt.h"

#include <gelf.h>
#include <stdlib.h>
#include <string.h>

#include "base/sorted.h"
#include "symbols/elf_file.h"

/* A stub, and the slot of the global offset table through which it jumps. */
struct jump {
    uint64_t slot, start;
    uint32_t size;
};

struct jumps {
    struct jump *at;
    size_t count;
};

static bool skip(const uint8_t **code, const uint8_t *end, const char *prefix, size_t operand_size)
{
    size_t size = strlen(prefix);
    bool found = (size_t)(end - *code) >= size + operand_size && memcmp(*code, prefix, size) == 0;
    *code += found ? size + operand_size : 0;
    return found;
}

/* The length up to the end of `jmp *slot(%rip)`, or 0 if the code is no stub. */
static size_t jump_end(const uint8_t *start, const uint8_t *end)
{
    const uint8_t *code = start;
    skip(&code, end, "\xf3\x0f\x1e\xfa", 0); /* endbr64 */
    skip(&code, end, "\x41\xbb", 4);         /* mov $index, %r11d */
    skip(&code, end, "\xf2", 0);             /* bnd */
    return skip(&code, end, "\xff\x25", 4) ? (size_t)(code - start) : 0;
}

/* Stubs take 8 or 16 bytes, and not every linker says which in sh_entsize. A short jump that is
 * followed by a push (0x68) is a stub for lazy binding, which takes 16. */
static void add_jumps(struct jumps *jumps, Elf_Scn *section)
{
    GElf_Shdr header;
    const Elf_Data *data = elf_getdata(section, NULL);
    if (!data || !data->d_buf || !gelf_getshdr(section, &header))
        return;
    struct jump *grown =
        reallocarray(jumps->at, jumps->count + data->d_size / 8 + 1, sizeof *grown);
    if (!grown)
        return;
    jumps->at = grown;
    const uint8_t *code = data->d_buf;
    for (size_t at = 0, size; at < data->d_size; at += size) {
        size_t length = jump_end(code + at, code + data->d_size);
        size = length > 8 || (length && at + length < data->d_size && code[at + length] == 0x68)
                   ? 16
                   : 8;
        if (!length)
            continue;
        int32_t distance;
        memcpy(&distance, code + at + length - sizeof distance, sizeof distance);
        uint64_t start = header.sh_addr + at;
        jumps->at[jumps->count++] =
            (struct jump){start + length + (uint64_t)(int64_t)distance, start, (uint32_t)size};
    }
}

static int by_slot(const void *a, const void *b)
{
    const struct jump *x = a, *y = b;
    return tf_compare(x->slot, y->slot);
}

static bool describe(Elf *elf, const GElf_Shdr *relocations, const GElf_Rela *relocation,
                     struct tf_stub *stub)
{
    if (GELF_R_TYPE(relocation->r_info) == R_X86_64_IRELATIVE) {
        stub->resolver = (uint64_t)relocation->r_addend;
        return stub->is_address = true;
    }
    Elf_Scn *table = elf_getscn(elf, relocations->sh_link);
    GElf_Shdr header;
    GElf_Sym symbol;
    if (!gelf_getshdr(table, &header) ||
        !gelf_getsym(elf_getdata(table, NULL), (int)GELF_R_SYM(relocation->r_info), &symbol))
        return false;
    stub->is_address = symbol.st_value == stub->start;
    stub->symbol = elf_strptr(elf, header.sh_link, symbol.st_name);
    return stub->symbol && stub->symbol[0];
}

void tf_plt_each(Elf *elf, void (*visit)(void *context, const struct tf_stub *stub), void *context)
{
    static const char *const names[] = {".plt", ".plt.sec", ".plt.got", ".iplt"};
    struct jumps jumps = {0};
    GElf_Ehdr file;
    if (!gelf_getehdr(elf, &file) || file.e_machine != EM_X86_64)
        return;
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        add_jumps(&jumps, tf_elf_section(elf, SHT_PROGBITS, names[i]));
    if (jumps.count)
        qsort(jumps.at, jumps.count, sizeof *jumps.at, by_slot);
    for (Elf_Scn *section = NULL; jumps.count && (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA ||
            !(header.sh_flags & SHF_ALLOC))
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Rela relocation;
        for (int i = 0; gelf_getrela(data, i, &relocation); i++) {
            const struct jump *jump = bsearch(&(struct jump){.slot = relocation.r_offset}, jumps.at,
                                              jumps.count, sizeof *jumps.at, by_slot);
            struct tf_stub stub = {jump ? jump->start : 0, jump ? jump->size : 0, NULL, 0, false};
            if (jump && describe(elf, &header, &relocation, &stub))
                visit(context, &stub);
        }
        tf_elf_release_pages(elf);
    }
    free(jumps.at);
}
