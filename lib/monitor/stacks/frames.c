#include "monitor/stacks/frames.h"

#include <string.h>

#include "monitor/stacks/cfi.h"
#include "monitor/stacks/machine.h"
#include "monitor/stacks/peek.h"
#include "process/module.h"

#define CACHE_BITS 10U
#define LARGEST_GUESSED_FRAME 65536U

/* What is known of one address. */
struct code_place {
    uintptr_t pc;
    struct tf_cfi cfi;
    uintptr_t callee; /* if `pc` is the last byte of a direct call */
};

static struct code_place places[1U << CACHE_BITS];

void tf_frames_forget(void)
{
    memset(places, 0, sizeof places);
    tf_peek_forget();
}

/* A module's addresses may have gone to another, or unknown code may have become a module's. */
static void follow_modules(void)
{
    static uint64_t unloads;
    static const struct tf_loaded *newest;
    if (unloads == tf_unload_count() && newest == tf_modules_first())
        return;
    unloads = tf_unload_count();
    newest = tf_modules_first();
    tf_frames_forget();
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
    follow_modules();
    return place_at(pc).cfi.function;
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

unsigned tf_frames_of(const struct tf_stack_copy *stack, struct tf_stack_frame *frames,
                      unsigned capacity)
{
    follow_modules();
    further.address = 0;
    uintptr_t sp = stack->sp, bp = stack->bp;
    struct code_place place = place_at(stack->pc);
    /* Innermost code without a rule is mostly a stub that has not touched the stack. */
    bool guessed =
        place.cfi.cfa_method == TF_CFA_NO_TABLE || place.cfi.cfa_method == TF_CFA_UNKNOWN;
    if (guessed)
        place.cfi = (struct tf_cfi){place.cfi.function, place.cfi.size, sizeof sp, 0,
                                    TF_CFA_FROM_SP,     TF_BP_KEPT};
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
        if (caller.callee && caller.callee != place.cfi.function && !guessed) {
            struct tf_cfi entered = place_at(caller.callee).cfi;
            if (entered.function == caller.callee)
                frames[count++] = (struct tf_stack_frame){
                    entered.function, entered.size, place.pc, cfa, return_address, false};
        }
        if (!caller.cfi.function)
            break;
        place = caller;
        sp = cfa;
        guessed = false;
    }
    return count;
}
