#include "monitor/stacks/frames.h"

#include <string.h>
#include <sys/param.h>

#include "base/lock.h"
#include "image/ending.h"
#include "loader/code.h"
#include "monitor/stacks/cfi.h"
#include "monitor/stacks/peek.h"
#include "process/module.h"

#define CACHE_BITS 10U
#define LARGEST_GUESSED_FRAME 65536U

/* Of a traced stack: the frames that are kept, those before a recursion is folded, and how far it
 * is followed. The last is a stack of 8 MiB with the smallest frames. */
#define MAX_TRACED_FRAMES 128U
#define UNFOLDED_FRAMES 32U
#define MAX_TRACED_STEPS 600000U

/* What is known of one address. */
struct code_place {
    uintptr_t pc;
    struct tf_cfi cfi;
    uintptr_t callee; /* if `pc` is the last byte of a direct call */
};

/* Over all that is cached here and in peek.c. Its holder has all signals blocked. */
static struct tf_lock lock;
static struct code_place places[1U << CACHE_BITS];
static bool is_stale;

void tf_frames_forget(void)
{
    TF_RELEASE(is_stale, true);
}

/* A module's addresses may have gone to another, or unknown code may have become a module's. */
static void follow_modules(void)
{
    static uint64_t unloads;
    static const struct tf_loaded *newest;
    if (!__atomic_exchange_n(&is_stale, false, __ATOMIC_ACQ_REL) && unloads == tf_unload_count() &&
        newest == tf_modules_first())
        return;
    unloads = tf_unload_count();
    newest = tf_modules_first();
    memset(places, 0, sizeof places);
    tf_peek_forget();
}

static struct code_place place_at(uintptr_t pc)
{
    struct code_place *place = &places[pc * UINT64_C(0x9e3779b97f4a7c15) >> (64 - CACHE_BITS)];
    if (place->pc == pc)
        return *place;
    *place = (struct code_place){.pc = pc};
    const struct tf_loaded *loaded = tf_loaded_at(pc);
    if (loaded)
        place->cfi = tf_cfi_at(pc, TF_LOAD(loaded->module.low), TF_LOAD(loaded->module.bias));
    uint8_t code[TF_CODE_BYTES];
    if (place->cfi.function && tf_peek_constant(code, pc + 1 - sizeof code, sizeof code))
        place->callee = tf_direct_call_target(code, pc + 1);
    return *place;
}

uintptr_t tf_function_start(uintptr_t pc)
{
    if (!tf_lock(&lock, &pc))
        return 0;
    follow_modules();
    uintptr_t function = place_at(pc).cfi.function;
    tf_unlock(&lock);
    return function;
}

/* A page from beyond the copy. */
static struct {
    uintptr_t address, words[512];
} further;

static uintptr_t peek_word(uintptr_t address)
{
    uintptr_t page = address - address % sizeof further.words;
    if (further.address != page) {
        further.address = 0;
        if (tf_peek(further.words, page, sizeof further.words) != sizeof further.words)
            return 0;
        further.address = page;
    }
    return further.words[(address - page) / sizeof address];
}

/* 0 if it is not known. */
static uintptr_t word_at(const struct tf_stack_copy *stack, uintptr_t address)
{
    uintptr_t index = (address - stack->sp) / sizeof(uintptr_t);
    return index < stack->count    ? stack->words[index]
           : stack->is_still_there ? peek_word(address)
                                   : 0;
}

static bool may_return_from(uintptr_t function, uintptr_t return_address)
{
    uint8_t code[TF_CODE_BYTES];
    if (!tf_loaded_at(return_address))
        return false;
    struct code_place place = place_at(return_address - 1);
    if (place.callee && place_at(place.callee).cfi.function)
        return place.callee == function ||
               (tf_peek_constant(code, place.callee, sizeof code) && tf_is_plt_entry(code));
    /* Not every linker describes the PLT. */
    return place.cfi.function &&
           tf_peek_constant(code, return_address - sizeof code, sizeof code) &&
           (tf_ends_in_indirect_call(code) || tf_loaded_at(place.callee));
}

/* The kernel does not tell a blocked thread's frame pointer. It points just below the return
 * address, so this looks for the first word that could be that. */
static uintptr_t guess_bp(const struct tf_stack_copy *stack, uintptr_t sp, uintptr_t function)
{
    const uintptr_t alignment = 16, end = stack->is_still_there
                                              ? sp + LARGEST_GUESSED_FRAME
                                              : stack->sp + stack->count * sizeof(uintptr_t);
    for (uintptr_t bp = (sp + alignment - 1) & -alignment; bp < end; bp += alignment)
        if (may_return_from(function, word_at(stack, bp + sizeof bp)))
            return bp;
    return 0;
}

/* Returns the frame's canonical address, or 0. `*bp` becomes the caller's. */
static uintptr_t step(const struct tf_stack_copy *stack, const struct tf_cfi *cfi, uintptr_t sp,
                      uintptr_t *bp)
{
    bool uses_bp = cfi->cfa_method == TF_CFA_FROM_BP || cfi->cfa_method == TF_CFA_AT_BP;
    if (uses_bp && !*bp)
        *bp = guess_bp(stack, sp, cfi->function);
    if (uses_bp ? !*bp : cfi->cfa_method != TF_CFA_FROM_SP)
        return 0;
    uintptr_t cfa = (uses_bp ? *bp : sp) + (uintptr_t)(intptr_t)cfi->cfa_offset;
    if (cfi->cfa_method == TF_CFA_AT_BP)
        cfa = word_at(stack, cfa);
    uintptr_t saved =
        (cfi->bp_method == TF_BP_AT_CFA ? cfa : *bp) + (uintptr_t)(intptr_t)cfi->bp_offset;
    /* Compilers leave the rule in place after the register has been popped. */
    if (cfi->bp_method != TF_BP_KEPT && !(cfi->bp_method == TF_BP_AT_CFA && saved < sp))
        *bp = cfi->bp_method == TF_BP_UNKNOWN ? 0 : word_at(stack, saved);
    return cfa > sp ? cfa : 0;
}

/* Innermost code without a rule is mostly a stub that has not touched the stack. Returns whether
 * `cfi` was replaced by that guess. */
static bool guess_if_unknown(struct tf_cfi *cfi)
{
    if (cfi->cfa_method != TF_CFA_NO_TABLE && cfi->cfa_method != TF_CFA_UNKNOWN)
        return false;
    *cfi =
        (struct tf_cfi){cfi->function, cfi->size, sizeof(uintptr_t), 0, TF_CFA_FROM_SP, TF_BP_KEPT};
    return true;
}

/* The function that `caller` has called, if that has jumped on to `function`. */
static struct tf_cfi entered_by(const struct code_place *caller, uintptr_t function)
{
    struct tf_cfi entered = {0};
    if (caller->callee && caller->callee != function)
        entered = place_at(caller->callee).cfi;
    return entered.function == caller->callee ? entered : (struct tf_cfi){0};
}

unsigned tf_frames_of(const struct tf_stack_copy *stack, struct tf_stack_frame *frames,
                      unsigned capacity)
{
    if (!tf_lock(&lock, stack))
        return 0;
    follow_modules();
    further.address = 0;
    uintptr_t sp = stack->sp, bp = stack->bp;
    struct code_place place = place_at(stack->pc);
    bool guessed = guess_if_unknown(&place.cfi);
    unsigned count = 0;
    while (count + 2 <= capacity) {
        uintptr_t cfa = step(stack, &place.cfi, sp, &bp);
        uintptr_t return_address = cfa ? word_at(stack, cfa - sizeof cfa) : 0;
        frames[count++] = (struct tf_stack_frame){
            place.cfi.function, place.cfi.size, place.pc,
            cfa ? cfa : sp,     return_address, place.cfi.cfa_method == TF_CFA_OUTERMOST};
        if (!return_address)
            break;
        struct code_place caller = place_at(return_address - 1);
        struct tf_cfi entered = entered_by(&caller, place.cfi.function);
        if (entered.function && !guessed)
            frames[count++] = (struct tf_stack_frame){entered.function, entered.size, place.pc, cfa,
                                                      return_address,   false};
        if (!caller.cfi.function)
            break;
        place = caller;
        sp = cfa;
        guessed = false;
    }
    tf_unlock(&lock);
    return count;
}

struct stack_trace {
    struct tf_stored_stack *stack;
    size_t capacity;
    uint64_t gap; /* TF_FRAME_AFTER_GAP, if the latest frame was left out */
};

/* False if there is no room. */
static bool add_frame(struct stack_trace *trace, uint64_t frame)
{
    struct tf_stored_stack *stack = trace->stack;
    for (unsigned i = stack->count; stack->count >= UNFOLDED_FRAMES && i-- > 0;)
        if ((stack->frames[i] & ~TF_FRAME_AFTER_GAP) == frame) {
            trace->gap = TF_FRAME_AFTER_GAP;
            return true;
        }
    if (stack->count == trace->capacity)
        return false;
    stack->frames[stack->count++] = frame | trace->gap;
    trace->gap = 0;
    return true;
}

/* It may be in a library that no scan has seen yet. */
static struct code_place find_place(uintptr_t pc)
{
    struct code_place place = place_at(pc);
    if (place.cfi.function || tf_loaded_at(pc) || !tf_code_at(pc).loaded)
        return place;
    follow_modules();
    return place_at(pc);
}

/* If a handler returns to `top`, makes that the place which its signal has interrupted. */
static bool leave_handler(struct tf_stack_top *top)
{
    uint8_t code[TF_CODE_BYTES];
    ucontext_t context = {0};
    size_t size = offsetof(ucontext_t, uc_sigmask); /* the registers come before it */
    if (!tf_peek_constant(code, top->pc, sizeof code) || !tf_is_signal_return(code) ||
        tf_peek(&context, top->sp, size) != size)
        return false;
    *top = tf_stack_top_of(&context);
    return true;
}

/* Returns whether it got to the start of the thread. */
static bool follow_stack(struct stack_trace *trace, struct tf_stack_top top)
{
    const struct tf_stack_copy memory = {.is_still_there = true};
    uint64_t flags = 0;
    bool is_exact = true; /* else `top.pc` is inside a call */
    for (unsigned steps = 0; steps < MAX_TRACED_STEPS; steps++) {
        struct tf_cfi cfi = find_place(top.pc).cfi;
        if (!add_frame(trace, (top.pc & TF_FRAME_ADDRESS_MASK) | flags))
            return false;
        if (cfi.cfa_method == TF_CFA_OUTERMOST)
            return true;
        bool guessed = is_exact && guess_if_unknown(&cfi);
        if (!(top.sp = step(&memory, &cfi, top.sp, &top.bp)) ||
            !(top.pc = word_at(&memory, top.sp - sizeof top.sp)))
            return false;
        is_exact = leave_handler(&top);
        flags = is_exact ? TF_FRAME_INTERRUPTED : 0;
        if (is_exact)
            continue;
        struct code_place caller = find_place(--top.pc);
        uintptr_t entered = entered_by(&caller, cfi.function).function;
        if (!tf_loaded_at(top.pc) ||
            (entered && !guessed && !add_frame(trace, entered | TF_FRAME_ENTERED)))
            return false;
    }
    return false;
}

size_t tf_trace_stack(uint32_t tid, struct tf_stack_top top, uint64_t *words, size_t room)
{
    if (!top.sp || room < 2 || !tf_lock(&lock, words))
        return 0;
    follow_modules();
    further.address = 0;
    struct stack_trace trace = {(struct tf_stored_stack *)words,
                                .capacity = MIN(room - 1, MAX_TRACED_FRAMES)};
    *trace.stack = (struct tf_stored_stack){.tid = tid};
    trace.stack->is_whole = follow_stack(&trace, top);
    tf_unlock(&lock);
    return 1U + trace.stack->count;
}
