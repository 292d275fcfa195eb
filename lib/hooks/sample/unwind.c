#include "hooks/sample/unwind.h"

#include "monitor/stacks/machine.h"
#include "process/address_cache.h"

#define RULE_SETS 8192U
#define CALLEE_SETS 1024U
#define NO_CALLEE 1U

/* All that is cached for one address. */
union known_place {
    uint64_t word;
    struct {
        tf_ref region;
        struct tf_unwind_rule rule;
    };
};

struct walk {
    struct tf_thread_state *state;
    struct tf_registers registers;
    struct tf_stack_reads *reads;
    struct tf_pages pages;
};

static struct tf_address_cache_set places[RULE_SETS], callees[CALLEE_SETS];

__attribute__((noinline)) static uint64_t learn_place(struct walk *walk, uintptr_t ip)
{
    struct tf_code code = tf_code_at(ip);
    uintptr_t start;
    union known_place place = {.rule = tf_unwind_rule_at(code, ip, &walk->pages, &start)};
    struct tf_sampled_function function =
        tf_sampled_function(walk->state, code.loaded, start ? start : ip);
    place.region = function.region;
    place.rule.owner = function.owner & 3;
    return place.word;
}

/* The function that the instruction which ends at `ip` calls directly. */
__attribute__((noinline)) static uint64_t learn_callee(struct walk *walk, uintptr_t ip)
{
    struct tf_code code = tf_code_at(ip);
    uintptr_t call = ip + 1 - TF_CODE_BYTES, start = 0;
    if (!code.loaded || !tf_is_readable(call))
        return NO_CALLEE;
    uintptr_t target = tf_direct_call_target((const uint8_t *)call, ip + 1);
    if (target >= code.loaded->module.low && target < code.loaded->module.high)
        tf_unwind_rule_at(code, target, &walk->pages, &start);
    if (!start || start != target || !tf_is_readable(target) ||
        tf_is_plt_entry((const uint8_t *)target))
        return NO_CALLEE;
    return tf_sampled_function(walk->state, code.loaded, target).region;
}

static uint64_t cached(struct walk *walk, struct tf_address_cache_set *sets, size_t count,
                       uint64_t (*learn)(struct walk *, uintptr_t))
{
    uint64_t key = tf_address_cache_key(walk->registers.ip, 1);
    uint64_t value = tf_address_cache_find(sets, count, key);
    if (TF_UNLIKELY(!value)) {
        value = learn(walk, walk->registers.ip);
        tf_address_cache_add(sets, count, key, value);
    }
    return value;
}

static bool read_stack(struct walk *walk, uintptr_t address, uintptr_t *word)
{
    if (!tf_read_word(&walk->pages, address, word))
        return false;
    if (walk->reads)
        walk->reads->at[walk->reads->count++] = (struct tf_stack_word){address, *word};
    return true;
}

/* Most code uses that register for anything, so it counts as read only when a rule needs it. */
static uintptr_t use_bp(struct walk *walk)
{
    struct tf_stack_reads *reads = walk->reads;
    if (reads && reads->bp_address) {
        reads->at[reads->count++] = (struct tf_stack_word){reads->bp_address, walk->registers.bp};
        reads->bp_address = 0;
    }
    return walk->registers.bp;
}

static bool restore_bp(struct walk *walk, uintptr_t address)
{
    if (walk->reads)
        walk->reads->bp_address = address;
    return tf_read_word(&walk->pages, address, &walk->registers.bp);
}

/* Makes the registers the caller's, with an `ip` inside its call instruction. */
static bool apply_rule(struct walk *walk, struct tf_unwind_rule rule)
{
    struct tf_registers *registers = &walk->registers;
    uintptr_t size = 8 * (uintptr_t)rule.size, sp = 0, bp_address = 0;
    switch (rule.method) {
    case TF_UNWIND_FROM_SP:
        sp = registers->sp + size;
        break;
    case TF_UNWIND_FROM_BP:
        sp = use_bp(walk) + size;
        break;
    case TF_UNWIND_AT_BP:
        bp_address = use_bp(walk);
        read_stack(walk, bp_address - size, &sp);
        break;
    case TF_UNWIND_COMPLEX:
        return !walk->reads && tf_unwind_step(&walk->pages, registers);
    case TF_UNWIND_NO_TABLE:
        /* Innermost code without a table is mostly a stub that has not touched the stack. */
        sp = registers->others ? registers->sp + 8 : 0;
        break;
    default:
        return false;
    }
    if (rule.saved_bp)
        bp_address = sp - 8 * (uintptr_t)rule.saved_bp;
    if (sp < registers->sp || !read_stack(walk, sp - 8, &registers->ip) ||
        (bp_address && !restore_bp(walk, bp_address)))
        return false;
    registers->sp = sp;
    registers->ip--;
    return rule.method != TF_UNWIND_NO_TABLE || tf_loaded_at(registers->ip);
}

void tf_unwind_stack(struct tf_thread_state *state, struct tf_registers registers,
                     struct tf_stack *stack, struct tf_stack_reads *reads)
{
    struct walk walk = {state, registers, reads, {{0}}};
    for (tf_ref called = 0;;) {
        union known_place place = {.word = cached(&walk, places, RULE_SETS, learn_place)};
        struct tf_sampled_function function = {place.region, place.rule.owner};
        /* The function that was called may have jumped on: by a tail call, or to its cold part. */
        if (called && function.owner == TF_CODE_OF_PROGRAM) {
            tf_ref callee = (tf_ref)cached(&walk, callees, CALLEE_SETS, learn_callee);
            if (callee != NO_CALLEE && callee != called &&
                !tf_stack_add(state, stack, (struct tf_sampled_function){callee, function.owner},
                              walk.registers.sp - 8))
                return;
        }
        uintptr_t sp = walk.registers.sp;
        bool stepped = apply_rule(&walk, place.rule);
        if (!tf_stack_add(state, stack, function, stepped ? walk.registers.sp - 8 : sp))
            return;
        /* A null return address is the start of a fiber. */
        if (!stepped || walk.registers.ip == UINTPTR_MAX) {
            tf_stack_end(state, stack, stepped || place.rule.method == TF_UNWIND_OUTERMOST);
            return;
        }
        walk.registers.others = NULL;
        called = place.rule.method == TF_UNWIND_COMPLEX ? 0 : place.region;
    }
}
