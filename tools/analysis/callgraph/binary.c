#include "analysis/callgraph/binary.h"

#include <stdlib.h>
#include <string.h>

#include "common/command.h"
#include "common/words.h"
#include "settings/text.h"
#include "symbols/demangle.h"
#include "symbols/elf_file.h"
#include "symbols/symbols.h"

/* What the toolchain and tracefit link into every program. */
static const char scaffolding[] =
    "_start _init _fini frame_dummy register_tm_clones deregister_tm_clones __do_global_dtors_aux "
    "_dl_relocate_static_pie __libc_csu_init __libc_csu_fini "
    "__wrap___cyg_profile_func_enter __wrap___cyg_profile_func_exit __return__";

struct dynamic_symbol {
    GElf_Sym entry;
    const char *name;
};

static bool dynamic_symbol(Elf *elf, Elf_Scn *table, size_t index, struct dynamic_symbol *symbol)
{
    GElf_Shdr header;
    return table && gelf_getshdr(table, &header) &&
           gelf_getsym(elf_getdata(table, NULL), (int)index, &symbol->entry) &&
           (symbol->name = elf_strptr(elf, header.sh_link, symbol->entry.st_name));
}

static void read_imports(struct tf_binary *binary)
{
    Elf_Scn *table = tf_elf_section(binary->elf, SHT_DYNSYM, NULL);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(binary->elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA)
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        GElf_Rela entry;
        for (int i = 0; gelf_getrela(data, i, &entry); i++) {
            struct dynamic_symbol symbol;
            uint64_t type = GELF_R_TYPE(entry.r_info);
            if ((type != R_X86_64_JUMP_SLOT && type != R_X86_64_GLOB_DAT) ||
                !dynamic_symbol(binary->elf, table, GELF_R_SYM(entry.r_info), &symbol) ||
                GELF_ST_TYPE(symbol.entry.st_info) == STT_OBJECT)
                continue;
            tf_map_put(&binary->import_at, entry.r_offset, (uint32_t)binary->imports.count);
            *TF_APPEND(binary->imports) = symbol.name;
        }
    }
}

bool tf_binary_open(struct tf_binary *binary, const char *path, const char **reason)
{
    *binary = (struct tf_binary){.path = path, .elf = tf_elf_open(path, reason)};
    if (!binary->elf)
        return false;
    GElf_Ehdr header;
    if (!gelf_getehdr(binary->elf, &header) || header.e_machine != EM_X86_64) {
        *reason = "only x86-64 code can be analysed";
    } else if (header.e_type != ET_EXEC && header.e_type != ET_DYN) {
        *reason = "it is neither an executable nor a shared library";
    } else {
        read_imports(binary);
        return true;
    }
    tf_binary_close(binary);
    return false;
}

bool tf_binary_is_instrumented(const struct tf_binary *binary)
{
    for (size_t i = 0; i < binary->imports.count; i++)
        if (strcmp(binary->imports.at[i], "__cyg_profile_func_enter") == 0)
            return true;
    return tf_elf_section(binary->elf, SHT_PROGBITS, "xray_instr_map") != NULL;
}

/* These parts and copies count as the original. */
static size_t original_length(const char *symbol)
{
    for (const char *dot = symbol; (dot = strchr(dot, '.')); dot++)
        if (tf_starts_with(dot, ".cold") || tf_starts_with(dot, ".part.") ||
            tf_starts_with(dot, ".isra.") || tf_starts_with(dot, ".constprop."))
            return (size_t)(dot - symbol);
    return strlen(symbol);
}

static uint32_t node_of_part(const struct tf_binary *binary, struct tf_graph *graph,
                             const struct tf_symbol *symbol)
{
    char *original = tf_format("%.*s", (int)original_length(symbol->mangled), symbol->mangled);
    uint32_t node = tf_graph_find(graph, original, symbol->file);
    if (node == TF_NONE || strcmp(graph->nodes.at[node].module, binary->path) != 0) {
        char *name = tf_demangle(original, false);
        node = tf_graph_add(graph, name ? name : original, original, symbol->file, binary->path);
        free(name);
    }
    free(original);
    return node;
}

static void add_functions(struct tf_binary *binary, struct tf_graph *graph,
                          struct tf_symbols *symbols, bool parts)
{
    for (size_t i = 0; i < tf_symbols_count(symbols); i++) {
        struct tf_symbol symbol;
        tf_symbols_get(symbols, i, TF_SYMBOLS_NAME, &symbol);
        if (symbol.is_stub || parts != (symbol.mangled[original_length(symbol.mangled)] != '\0') ||
            tf_is_one_of(symbol.mangled, scaffolding) ||
            tf_starts_with(symbol.mangled, "tracefit_module"))
            continue;
        tf_symbols_get(symbols, i, TF_SYMBOLS_DEFINITION, &symbol);
        uint32_t node =
            parts ? node_of_part(binary, graph, &symbol)
                  : tf_graph_add(graph, symbol.name, symbol.mangled, symbol.file, binary->path);
        graph->nodes.at[node].has_code = true;
        *TF_APPEND(binary->pieces) = (struct tf_piece){symbol.start, symbol.size, node};
        tf_map_put(&binary->node_at, symbol.start, node);
    }
}

bool tf_binary_read(struct tf_binary *binary, struct tf_graph *graph, struct tf_map *exports,
                    const char **reason)
{
    struct tf_symbols *symbols = tf_symbols_open(binary->path, NULL, 0, reason);
    if (!symbols)
        return false;
    if (tf_symbols_stripped(symbols))
        tf_warn("%s is stripped: only its exported functions are known", binary->path);
    add_functions(binary, graph, symbols, false);
    add_functions(binary, graph, symbols, true);
    tf_symbols_close(symbols);

    /* By address, since a function may be exported under several names. */
    Elf_Scn *table = tf_elf_section(binary->elf, SHT_DYNSYM, NULL);
    struct dynamic_symbol symbol;
    for (size_t i = 1; dynamic_symbol(binary->elf, table, i, &symbol); i++) {
        uint32_t node = tf_map_get(&binary->node_at, symbol.entry.st_value);
        if (symbol.entry.st_shndx == SHN_UNDEF || node == TF_NONE)
            continue;
        uint32_t text = tf_names_add(&graph->texts, symbol.name);
        if (tf_map_get(exports, text) == TF_NONE)
            tf_map_put(exports, text, node);
    }
    return true;
}

const uint8_t *tf_binary_code(const struct tf_binary *binary, uint64_t address, size_t *size)
{
    size_t file_size;
    const char *file = elf_rawfile(binary->elf, &file_size);
    GElf_Phdr segment;
    for (int i = 0; file && gelf_getphdr(binary->elf, i, &segment); i++) {
        uint64_t offset = address - segment.p_vaddr;
        if (segment.p_type == PT_LOAD && segment.p_flags & PF_X && offset < segment.p_filesz &&
            segment.p_offset <= file_size && segment.p_filesz <= file_size - segment.p_offset) {
            *size = segment.p_filesz - offset;
            return (const uint8_t *)file + segment.p_offset + offset;
        }
    }
    return NULL;
}

void tf_binary_close(struct tf_binary *binary)
{
    elf_end(binary->elf);
    free(binary->pieces.at);
    free(binary->imports.at);
    tf_map_free(&binary->node_at);
    tf_map_free(&binary->import_at);
    *binary = (struct tf_binary){0};
}
