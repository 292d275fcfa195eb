#include "analysis/callgraph/disassemble.h"

#include <capstone.h>
#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include "common/command.h"
#include "common/progress.h"
#include "common/words.h"
#include "settings/text.h"
#include "symbols/demangle.h"

#define XRAY_ENTRY_SLED "\xeb\x09" /* a jump over nine bytes of padding */

static const char never_return[] =
    "abort exit _exit _Exit longjmp siglongjmp __longjmp_chk pthread_exit __assert_fail "
    "__stack_chk_fail __cxa_throw __cxa_rethrow __cxa_throw_bad_array_new_length _Unwind_Resume "
    "_ZSt9terminatev __clang_call_terminate _gfortran_runtime_error _gfortran_runtime_error_at "
    "_gfortran_os_error_at _gfortran_stop_string _gfortran_stop_numeric";

/* What an operand leads to: a function of this binary, or an import. */
struct target {
    uint32_t node;
    const char *import;
};

static const struct target nowhere = {TF_NONE, NULL};

struct disassembler {
    const struct tf_binary *binary;
    struct tf_graph *graph;
    struct tf_map *exports;
    csh handle;
    cs_insn *instruction;
    cs_insn *stub;
    struct tf_map slot_of_stub; /* PLT entries seen so far, to their import */

    const struct tf_piece *piece;
    tf_instructions code;
    struct target registers[X86_REG_ENDING]; /* the function whose address each last got */
};

/* The summary has MPI's Fortran bindings under their C names. */
static char *mpi_name(const char *symbol)
{
    size_t length = strlen(symbol);
    if (!tf_starts_with(symbol, "mpi_") || length < 6 || symbol[length - 1] != '_')
        return NULL;
    const char *binding = strstr(symbol, "_f08");
    length = binding && binding > symbol + 4 ? (size_t)(binding - symbol) : length - 1;
    return tf_format("MPI_%c%.*s", toupper((unsigned char)symbol[4]), (int)length - 5, symbol + 5);
}

static uint32_t node_of(struct disassembler *reader, struct target target)
{
    if (!target.import)
        return target.node;
    uint32_t text = tf_names_add(&reader->graph->texts, target.import);
    uint32_t node = tf_map_get(reader->exports, text);
    if (node != TF_NONE)
        return node;
    char *binding = mpi_name(target.import);
    const char *symbol = binding ? binding : target.import;
    char *name = tf_demangle(symbol, false);
    node = tf_graph_find(reader->graph, symbol, "");
    if (node == TF_NONE || reader->graph->nodes.at[node].has_code)
        node = tf_graph_add(reader->graph, name ? name : symbol, symbol, "", "");
    tf_map_put(reader->exports, text, node);
    free(name);
    free(binding);
    return node;
}

/* The address that an operand names relative to the instruction, or 0. */
static uint64_t relative_address(const cs_insn *instruction, const cs_x86_op *operand)
{
    if (operand->type != X86_OP_MEM || operand->mem.base != X86_REG_RIP)
        return 0;
    return instruction->address + instruction->size + (uint64_t)operand->mem.disp;
}

static struct target import_target(const struct disassembler *reader, uint32_t index)
{
    return (struct target){TF_NONE, index == TF_NONE ? NULL : reader->binary->imports.at[index]};
}

/* A PLT entry is a jump through a GOT slot, perhaps after an endbr64. */
static uint32_t import_of_stub(struct disassembler *reader, uint64_t start)
{
    uint32_t import = tf_map_get(&reader->slot_of_stub, start);
    if (import != TF_NONE)
        return import;
    size_t size = 0;
    uint64_t address = start;
    const uint8_t *bytes = tf_binary_code(reader->binary, address, &size);
    cs_insn *stub = reader->stub;
    do {
        if (!bytes || !cs_disasm_iter(reader->handle, &bytes, &size, &address, stub))
            return TF_NONE;
    } while (stub->id == X86_INS_ENDBR64);
    if (stub->id == X86_INS_JMP)
        import = tf_map_get(&reader->binary->import_at,
                            relative_address(stub, stub->detail->x86.operands));
    if (import != TF_NONE)
        tf_map_put(&reader->slot_of_stub, start, import);
    return import;
}

static struct target local_target(const struct disassembler *reader, uint64_t address)
{
    return (struct target){tf_map_get(&reader->binary->node_at, address), NULL};
}

static struct target slot_target(const struct disassembler *reader, const cs_x86_op *operand)
{
    uint64_t slot = relative_address(reader->instruction, operand);
    return import_target(reader, tf_map_get(&reader->binary->import_at, slot));
}

static struct target branch_target(struct disassembler *reader, const cs_x86_op *operand)
{
    if (operand->type != X86_OP_IMM)
        return slot_target(reader, operand);
    struct target target = local_target(reader, (uint64_t)operand->imm);
    if (target.node != TF_NONE)
        return target;
    return import_target(reader, import_of_stub(reader, (uint64_t)operand->imm));
}

static const char *symbol_of(const struct disassembler *reader, struct target target)
{
    if (target.import)
        return target.import;
    return target.node == TF_NONE ? "" : reader->graph->nodes.at[target.node].mangled;
}

/* `tracefit cc` links the calls of GCC's hooks to wrappers. */
static bool is_hook(const char *symbol, const char *start)
{
    return tf_starts_with(tf_starts_with(symbol, "__wrap_") ? symbol + strlen("__wrap_") : symbol,
                          start);
}

static void link_to(struct disassembler *reader, struct target target, enum tf_edge_kind kind)
{
    const char *symbol = symbol_of(reader, target);
    if (*symbol && !is_hook(symbol, "__cyg_profile_func_"))
        tf_graph_link(reader->graph, reader->piece->node, node_of(reader, target), kind);
}

/* Follows functions' addresses into registers. The body of an OpenMP construct is only ever handed
 * to the runtime, which calls it at once. */
static void read_move(struct disassembler *reader)
{
    const cs_x86 *x86 = &reader->instruction->detail->x86;
    const cs_x86_op *source = &x86->operands[1];
    if (x86->op_count != 2 || x86->operands[0].type != X86_OP_REG)
        return;
    struct target target;
    if (reader->instruction->id == X86_INS_LEA)
        target = local_target(reader, relative_address(reader->instruction, source));
    else if (source->type == X86_OP_IMM)
        target = local_target(reader, (uint64_t)source->imm);
    else if (source->type == X86_OP_REG)
        target = reader->registers[source->reg];
    else
        target = slot_target(reader, source);
    x86_reg to = x86->operands[0].reg;
    reader->registers[to == X86_REG_EDI ? X86_REG_RDI : to] = target;

    const char *symbol = symbol_of(reader, target);
    if (target.node != reader->piece->node && (strstr(symbol, ".omp_") || strstr(symbol, "._omp_")))
        link_to(reader, target, TF_EDGE_CALL);
}

static void read_call(struct disassembler *reader, struct tf_instruction *step)
{
    const cs_x86_op *operand = reader->instruction->detail->x86.operands;
    struct target target = branch_target(reader, operand);
    const char *symbol = symbol_of(reader, target);
    if (!*symbol && operand->type != X86_OP_IMM)
        reader->graph->nodes.at[reader->piece->node].figures[TF_FIGURE_UNRESOLVED_CALLS]++;
    step->falls_through = !tf_is_one_of(symbol, never_return) &&
                          !(tf_starts_with(symbol, "_ZSt") && strstr(symbol, "__throw_"));

    /* GCC reports a function that it has inlined, by that function's address. */
    struct target argument = reader->registers[X86_REG_RDI];
    if (is_hook(symbol, "__cyg_profile_func_enter") &&
        node_of(reader, argument) != reader->piece->node)
        target = argument;
    link_to(reader, target, TF_EDGE_CALL);
}

static void read_jump(struct disassembler *reader, struct tf_instruction *step)
{
    const cs_x86_op *operand = reader->instruction->detail->x86.operands;
    const struct tf_piece *piece = reader->piece;
    step->falls_through = reader->instruction->id != X86_INS_JMP;
    if (operand->type == X86_OP_IMM && (uint64_t)operand->imm - piece->start < piece->size) {
        step->target = (uint64_t)operand->imm;
        return;
    }
    struct target target = branch_target(reader, operand);
    step->jumps_anywhere = operand->type != X86_OP_IMM && !target.import;
    if (target.node != piece->node)
        link_to(reader, target, TF_EDGE_TAIL);
}

static void read_instruction(struct disassembler *reader)
{
    const cs_insn *instruction = reader->instruction;
    unsigned id = instruction->id;
    if (id == X86_INS_NOP || id == X86_INS_INT3)
        return;
    struct tf_instruction step = {.address = instruction->address, .falls_through = true};
    if (id == X86_INS_CALL)
        read_call(reader, &step);
    else if (cs_insn_group(reader->handle, instruction, CS_GRP_JUMP))
        read_jump(reader, &step);
    else if (id == X86_INS_LEA || id == X86_INS_MOV || id == X86_INS_MOVABS)
        read_move(reader);
    else if (id == X86_INS_RET || id == X86_INS_UD2 || id == X86_INS_HLT)
        step.falls_through = false;
    *TF_APPEND(reader->code) = step;
}

static void add_figures(struct disassembler *reader)
{
    double *figures = reader->graph->nodes.at[reader->piece->node].figures;
    struct tf_loops loops = tf_loops_find(reader->code.at, (uint32_t)reader->code.count, NULL);
    figures[TF_FIGURE_INSTRUCTIONS] += (double)reader->code.count;
    figures[TF_FIGURE_LOOPS] += loops.count;
    if (loops.depth > figures[TF_FIGURE_LOOP_DEPTH])
        figures[TF_FIGURE_LOOP_DEPTH] = loops.depth;
    /* Without a switch, a jump through a register is a tail call. */
    for (size_t i = 0; !loops.has_switch && i < reader->code.count; i++)
        figures[TF_FIGURE_UNRESOLVED_CALLS] += reader->code.at[i].jumps_anywhere;
}

static void read_piece(struct disassembler *reader, const struct tf_piece *piece)
{
    size_t size;
    uint64_t address = piece->start;
    const uint8_t *bytes = tf_binary_code(reader->binary, address, &size);
    reader->piece = piece;
    reader->code.count = 0;
    if (!bytes)
        return;
    size = size < piece->size ? size : piece->size;
    for (size_t i = 0; i < X86_REG_ENDING; i++)
        reader->registers[i] = nowhere;
    size_t skip = size > 2 && memcmp(bytes, XRAY_ENTRY_SLED, 2) == 0 ? 2 : 0;
    while (skip < size) {
        bytes += skip;
        address += skip;
        size -= skip;
        /* After an instruction that Capstone does not know, x86 falls into step again within a few
         * bytes. What is misread meanwhile names no function's start. */
        skip = !cs_disasm_iter(reader->handle, &bytes, &size, &address, reader->instruction);
        if (!skip)
            read_instruction(reader);
    }
}

static bool start(struct disassembler *reader)
{
    if (cs_open(CS_ARCH_X86, CS_MODE_64, &reader->handle) != CS_ERR_OK)
        return false;
    cs_option(reader->handle, CS_OPT_DETAIL, CS_OPT_ON);
    reader->instruction = tf_need(cs_malloc(reader->handle));
    reader->stub = tf_need(cs_malloc(reader->handle));
    return true;
}

static void finish(struct disassembler *reader)
{
    cs_free(reader->instruction, 1);
    cs_free(reader->stub, 1);
    cs_close(&reader->handle);
    tf_map_free(&reader->slot_of_stub);
}

bool tf_disassemble(const struct tf_binary *binary, struct tf_graph *graph, struct tf_map *exports)
{
    struct disassembler reader = {.binary = binary, .graph = graph, .exports = exports};
    if (!start(&reader))
        return false;
    tf_progress_start("disassembling", binary->pieces.count);
    for (size_t i = 0; i < binary->pieces.count; i++) {
        read_piece(&reader, &binary->pieces.at[i]);
        add_figures(&reader);
        tf_progress_add(1);
    }
    tf_progress_end();
    finish(&reader);
    free(reader.code.at);
    return true;
}

tf_instructions tf_disassemble_flow(const struct tf_binary *binary, uint64_t address, uint64_t size)
{
    /* The calls go into a graph that nobody looks at. */
    struct tf_graph graph = {0};
    struct tf_map exports = {0};
    struct disassembler reader = {.binary = binary, .graph = &graph, .exports = &exports};
    struct tf_piece piece = {address, size, tf_graph_add(&graph, "", "", "", "")};
    if (start(&reader)) {
        read_piece(&reader, &piece);
        finish(&reader);
    }
    tf_map_free(&exports);
    tf_graph_free(&graph);
    return reader.code;
}
