#include "analysis/callgraph/loops.h"

#include <stdlib.h>

/* One for each instruction, and a last one that stands for "anywhere": it leads to all code that
 * nothing else leads to, which is where the cases of a switch are. */
struct vertex {
    uint32_t first_arc[2]; /* going out, and coming in; counted from 1 */
    uint32_t next_out;     /* how far the search has come */
    uint32_t parent;
    uint32_t entered, left; /* the times of the depth-first search, or 0 */
    uint32_t mark;          /* the latest loop that it was found in */
    uint32_t depth;
    struct tf_nesting nesting;
};

struct arc {
    uint32_t from, to;
    uint32_t next[2];
};

struct flow {
    struct vertex *vertices;
    TF_ARRAY(struct arc) arcs;
};

enum { OUT, IN };

static void add_arc(struct flow *flow, uint32_t from, uint32_t to)
{
    struct vertex *source = &flow->vertices[from];
    struct vertex *target = &flow->vertices[to];
    *TF_APPEND(flow->arcs) =
        (struct arc){from, to, {source->first_arc[OUT], target->first_arc[IN]}};
    source->next_out = source->first_arc[OUT] = target->first_arc[IN] = (uint32_t)flow->arcs.count;
}

uint32_t tf_instruction_from(const struct tf_instruction *code, uint32_t count, uint64_t address)
{
    uint32_t low = 0;
    for (uint32_t high = count; low < high;) {
        uint32_t middle = low + (high - low) / 2;
        if (code[middle].address < address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

static void add_arcs(struct flow *flow, const struct tf_instruction *code, uint32_t count)
{
    for (uint32_t i = 0; i < count; i++) {
        uint32_t target = code[i].target ? tf_instruction_from(code, count, code[i].target) : count;
        if (target < count)
            add_arc(flow, i, target);
        if (code[i].falls_through && i + 1 < count)
            add_arc(flow, i, i + 1);
        if (code[i].jumps_anywhere)
            add_arc(flow, i, count);
    }
    for (uint32_t i = 1; i < count; i++)
        if (!flow->vertices[i].first_arc[IN])
            add_arc(flow, count, i);
}

static void search(struct flow *flow)
{
    uint32_t time = 0;
    flow->vertices[0].entered = ++time;
    flow->vertices[0].parent = TF_NONE;
    for (uint32_t at = 0; at != TF_NONE;) {
        struct vertex *vertex = &flow->vertices[at];
        if (!vertex->next_out) {
            vertex->left = ++time;
            at = vertex->parent;
            continue;
        }
        const struct arc *arc = &flow->arcs.at[vertex->next_out - 1];
        vertex->next_out = arc->next[OUT];
        if (!flow->vertices[arc->to].entered) {
            flow->vertices[arc->to].entered = ++time;
            flow->vertices[arc->to].parent = at;
            at = arc->to;
        }
    }
}

/* Of two loops around an instruction, the search has entered the inner one later. */
static void keep_inner(const struct flow *flow, uint32_t *loop, uint32_t header)
{
    if (*loop == TF_NONE || flow->vertices[*loop].entered < flow->vertices[header].entered)
        *loop = header;
}

/* The loop of a header is what the search found below it and leads back to it. Returns the greatest
 * depth in it so far, or 0 if there is no such loop. */
static uint32_t mark_loop(struct flow *flow, uint32_t header, uint32_t *pending)
{
    const struct vertex *head = &flow->vertices[header];
    uint32_t depth = 0;
    size_t count = 0;
    for (pending[count++] = header; count;) {
        uint32_t number = flow->vertices[pending[--count]].first_arc[IN];
        for (; number; number = flow->arcs.at[number - 1].next[IN]) {
            uint32_t from = flow->arcs.at[number - 1].from;
            struct vertex *vertex = &flow->vertices[from];
            if (vertex->entered < head->entered || vertex->left > head->left ||
                vertex->mark == header + 1)
                continue;
            vertex->mark = header + 1;
            depth = ++vertex->depth > depth ? vertex->depth : depth;
            keep_inner(flow, &vertex->nesting.loop, header);
            if (from != header) {
                keep_inner(flow, &vertex->nesting.outer, header);
                pending[count++] = from;
            }
        }
    }
    return depth;
}

struct tf_loops tf_loops_find(const struct tf_instruction *code, uint32_t count,
                              struct tf_nesting *nesting)
{
    struct flow flow = {.vertices = tf_allocate((size_t)count + 1, sizeof *flow.vertices)};
    for (uint32_t i = 0; i <= count; i++)
        flow.vertices[i].nesting = (struct tf_nesting){TF_NONE, TF_NONE};
    add_arcs(&flow, code, count);
    struct tf_loops loops = {.has_switch = flow.vertices[count].first_arc[OUT] != 0};
    if (flow.arcs.count) {
        search(&flow);
        uint32_t *pending = tf_allocate((size_t)count + 2, sizeof *pending);
        for (uint32_t i = 0; i <= count; i++) {
            uint32_t depth = flow.vertices[i].entered ? mark_loop(&flow, i, pending) : 0;
            loops.count += depth != 0;
            loops.depth = depth > loops.depth ? depth : loops.depth;
        }
        free(pending);
    }
    for (uint32_t i = 0; nesting && i <= count; i++)
        nesting[i] = flow.vertices[i].nesting;
    free(flow.arcs.at);
    free(flow.vertices);
    return loops;
}
