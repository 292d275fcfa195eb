#include "analysis/lines/hot_loops.h"

#include <stdlib.h>
#include <sys/param.h>

#include "analysis/callgraph/disassemble.h"
#include "symbols/elf_file.h"
#include "symbols/symbols.h"

#define LARGEST_FUNCTION (1U << 20)

/* One stretch of a function's code. A loop of it is known by its header: see callgraph/loops.h. */
struct function_flow {
    tf_loop_list *loops;
    struct tf_source_places *places;
    struct tf_symbols *symbols;
    uint32_t function, module;
    tf_instructions code;
    struct tf_nesting *nesting;
    uint32_t *sites;   /* by instruction: 1 + its site, once that was looked up */
    uint32_t *entries; /* by header: 1 + its index in `loops`, once it is there */
};

static bool is_inside(const struct function_flow *flow, size_t instruction, uint32_t header)
{
    uint32_t loop = instruction < flow->code.count ? flow->nesting[instruction].loop : TF_NONE;
    while (loop != TF_NONE && loop != header)
        loop = flow->nesting[loop].outer;
    return loop == header;
}

static bool is_exit(const struct function_flow *flow, size_t index, uint32_t header)
{
    const struct tf_instruction *jump = &flow->code.at[index];
    uint32_t count = (uint32_t)flow->code.count;
    return jump->target && jump->falls_through &&
           !(is_inside(flow, index + 1, header) &&
             is_inside(flow, tf_instruction_from(flow->code.at, count, jump->target), header));
}

static uint32_t site_of(struct function_flow *flow, size_t index)
{
    if (!flow->sites[index])
        flow->sites[index] = 1 + tf_site_at(flow->places, flow->symbols, flow->function,
                                            flow->code.at[index].address);
    return flow->sites[index] - 1;
}

static uint32_t at_depth(const struct tf_source_places *places, uint32_t site, uint32_t depth)
{
    while (places->sites.at[site].depth > depth)
        site = places->sites.at[site].caller;
    return site;
}

/* Whether both are lines of one inlined call, or of the function itself. */
static bool are_together(const struct tf_source_places *places, uint32_t a, uint32_t b)
{
    return places->sites.at[a].caller == places->sites.at[b].caller &&
           tf_line_of(places, a)->scope == tf_line_of(places, b)->scope;
}

/* The earlier of their lines in the innermost call that holds both. `a` may be TF_NONE. */
static uint32_t meet(const struct tf_source_places *places, uint32_t a, uint32_t b)
{
    if (a == TF_NONE)
        return b;
    uint32_t depth = MIN(places->sites.at[a].depth, places->sites.at[b].depth);
    for (;; depth--) {
        a = at_depth(places, a, depth);
        b = at_depth(places, b, depth);
        if (are_together(places, a, b)) {
            uint32_t line = tf_line_of(places, b)->number;
            return line && line < tf_line_of(places, a)->number ? b : a;
        }
        if (depth == 0)
            return a;
    }
}

/* Compilers move instructions into a loop from anywhere, but its exits are its own. So they tell
 * which function it is written in, and the first of them is usually its `for` or `do`. */
static uint32_t find_head(struct function_flow *flow, uint32_t header, bool exits_only)
{
    uint32_t head = TF_NONE;
    for (size_t i = 0; i < flow->code.count; i++) {
        if (!is_inside(flow, i, header) || (exits_only && !is_exit(flow, i, header)))
            continue;
        uint32_t site = site_of(flow, i);
        if (tf_line_of(flow->places, site)->number)
            head = meet(flow->places, head, site);
    }
    return head == TF_NONE && exits_only ? find_head(flow, header, false) : head;
}

static void find_lines(struct function_flow *flow, uint32_t header, uint32_t head,
                       struct tf_hot_loop *loop)
{
    const struct tf_source_places *places = flow->places;
    uint32_t line = tf_line_of(places, head)->number, least = line;
    size_t before = 0, after = 0;
    bool is_unplaced = false;
    loop->scope = tf_line_of(places, head)->scope;
    loop->caller = places->sites.at[head].caller;
    loop->last = line;
    for (size_t i = 0; i < flow->code.count; i++) {
        if (!is_inside(flow, i, header))
            continue;
        uint32_t site = site_of(flow, i);
        /* GCC's code without a line seems to have that of whatever lies before it in the file. */
        if (i && !is_inside(flow, i - 1, header))
            is_unplaced = !flow->code.at[i - 1].falls_through;
        is_unplaced = is_unplaced && site_of(flow, i - 1) == site;
        site = at_depth(places, site, places->sites.at[head].depth);
        uint32_t number = tf_line_of(places, site)->number;
        if (is_unplaced || !number || !are_together(places, site, head))
            continue;
        before += number < line;
        after += number > line;
        least = MIN(least, number);
        loop->last = MAX(loop->last, number);
    }
    /* A loop may also have its test at the end. */
    loop->first = before > after ? least : line;
}

static bool is_same_in_source(const struct tf_hot_loop *a, const struct tf_hot_loop *b)
{
    return a->scope != TF_NONE && a->scope == b->scope && a->caller == b->caller &&
           a->first == b->first && a->module == b->module;
}

/* Returns its index, which may be that of another version of it. */
static uint32_t add_loop(tf_loop_list *loops, struct tf_hot_loop loop)
{
    for (size_t i = loops->count; i > 0 && loops->at[i - 1].function == loop.function;) {
        struct tf_hot_loop *known = &loops->at[--i];
        if (!is_same_in_source(known, &loop) || (known->outer != loop.outer && i != loop.outer))
            continue;
        known->last = MAX(known->last, loop.last);
        known->low = MIN(known->low, loop.low);
        known->high = MAX(known->high, loop.high);
        return (uint32_t)i;
    }
    loop.depth = loop.outer == TF_NONE ? 0 : loops->at[loop.outer].depth + 1;
    *TF_APPEND(*loops) = loop;
    return (uint32_t)loops->count - 1;
}

static uint32_t entry_of(struct function_flow *flow, uint32_t header)
{
    if (header == TF_NONE || flow->entries[header])
        return header == TF_NONE ? TF_NONE : flow->entries[header] - 1;
    struct tf_hot_loop loop = {flow->function, flow->module,
                               .outer = entry_of(flow, flow->nesting[header].outer),
                               .scope = TF_NONE, .caller = TF_NONE};
    for (size_t i = 0; i < flow->code.count; i++) {
        if (is_inside(flow, i, header)) {
            loop.high = flow->code.at[i].address;
            loop.low = loop.low ?: loop.high;
        }
    }
    uint32_t head = tf_symbols_lines(flow->symbols) ? find_head(flow, header, true) : TF_NONE;
    if (head != TF_NONE && tf_line_of(flow->places, head)->number)
        find_lines(flow, header, head, &loop);
    flow->entries[header] = 1 + add_loop(flow->loops, loop);
    return flow->entries[header] - 1;
}

static void add_time(struct function_flow *flow, const struct tf_profile_code *sampled)
{
    /* Padding is left out of the code, and belongs to what follows it. */
    uint32_t count = (uint32_t)flow->code.count;
    uint32_t index = tf_instruction_from(flow->code.at, count, sampled->address);
    if (index == count || !sampled->time)
        return;
    uint32_t entry = entry_of(flow, flow->nesting[index].loop);
    if (entry != TF_NONE)
        flow->loops->at[entry].own_time += sampled->time;
    for (; entry != TF_NONE; entry = flow->loops->at[entry].outer) {
        flow->loops->at[entry].time += sampled->time;
        flow->loops->at[entry].samples += sampled->samples;
    }
}

/* The function around `address`, by its symbol or else by its unwind table. */
static uint64_t find_extent(const struct tf_module_file *file, uint64_t address, uint64_t *end)
{
    struct tf_symbol symbol;
    if (tf_symbols_find(file->symbols, address, TF_SYMBOLS_NAME, &symbol) && symbol.size) {
        *end = symbol.start + symbol.size;
        return symbol.start;
    }
    size_t size = 0;
    uint64_t start = tf_elf_function_start(file->binary.elf, address, end);
    tf_binary_code(&file->binary, start, &size);
    *end = MIN(*end, start + size);
    return start;
}

void tf_add_hot_loops(tf_loop_list *loops, struct tf_source_places *places,
                      const struct tf_module_file *file, uint32_t function,
                      const struct tf_profile_code *addresses, size_t count)
{
    for (size_t at = 0; file->binary.elf && at < count;) {
        uint64_t end, start = find_extent(file, addresses[at].address, &end);
        if (end <= addresses[at].address || end - start > LARGEST_FUNCTION) {
            at++;
            continue;
        }
        struct function_flow flow = {loops,
                                     places,
                                     file->symbols,
                                     function,
                                     addresses->module,
                                     .code =
                                         tf_disassemble_flow(&file->binary, start, end - start)};
        flow.nesting = tf_allocate(flow.code.count + 1, sizeof *flow.nesting);
        flow.sites = tf_allocate(flow.code.count, sizeof *flow.sites);
        flow.entries = tf_allocate(flow.code.count + 1, sizeof *flow.entries);
        tf_loops_find(flow.code.at, (uint32_t)flow.code.count, flow.nesting);
        for (; at < count && addresses[at].address < end; at++)
            add_time(&flow, &addresses[at]);
        free(flow.entries);
        free(flow.sites);
        free(flow.nesting);
        free(flow.code.at);
    }
}

/* Compares the loops around them that are neighbours. */
static int by_nest(const void *left, const void *right, void *all)
{
    const struct tf_hot_loop *loops = all;
    const struct tf_hot_loop *a = &loops[*(const uint32_t *)left];
    const struct tf_hot_loop *b = &loops[*(const uint32_t *)right];
    int by_depth = (a->depth > b->depth) - (a->depth < b->depth);
    while (a->outer != b->outer) {
        if (a->depth > b->depth)
            a = &loops[a->outer];
        else
            b = &loops[b->outer];
    }
    TF_ORDER_BY(b->time, a->time);
    TF_ORDER_BY(a, b);
    return by_depth;
}

void tf_order_hot_loops(tf_loop_list *loops)
{
    uint32_t *order = tf_allocate(loops->count, sizeof *order);
    uint32_t *places = tf_allocate(loops->count, sizeof *places);
    for (uint32_t i = 0; i < loops->count; i++)
        order[i] = i;
    qsort_r(order, loops->count, sizeof *order, by_nest, loops->at);
    tf_loop_list ordered = {0};
    for (uint32_t i = 0; i < loops->count; i++) {
        struct tf_hot_loop loop = loops->at[order[i]];
        places[order[i]] = i;
        loop.outer = loop.outer == TF_NONE ? TF_NONE : places[loop.outer];
        *TF_APPEND(ordered) = loop;
    }
    free(places);
    free(order);
    free(loops->at);
    *loops = ordered;
}
