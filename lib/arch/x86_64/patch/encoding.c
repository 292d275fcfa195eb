/* As compiled, a sled's first two bytes jump over the rest or return. So the rest can be written at
 * leisure, and one aligned store of those two switches it while other threads run it.
 *
 *                             patched                 unpatched
 *   entry, tail call          call hook; nop          test $..., %eax; nop
 *   exit                      jmp hook                ret
 *   conditional tail call     jncc 1f; call hook; 1:  jmp 1f; ... 1:
 *
 * The test costs less than clang's jump, but changes the flags. Up to version 18, clang may put a
 * sled between a comparison and the conditional jump of a tail call. If that jump is not taken the
 * function goes on, with its flags and its red zone, so the hook is called only if it will be. */
#include "patch/encoding.h"

#include "arch/compiler.h"

#define HEAD_SIZE 2
#define SKIP (TF_SLED_SIZE - HEAD_SIZE)
#define NO_CONDITION 16U

enum { JCC = 0x70, NOP = 0x90, TEST = 0xa9, RET = 0xc3, CALL = 0xe8, JMP = 0xe9, JMP_SHORT = 0xeb };
enum { BREAKPOINT = 0xcc };

/* The condition code of a short or near jcc. Its lowest bit negates it. */
static unsigned condition_of(const uint8_t *code)
{
    if ((code[0] & 0xf0) == JCC)
        return code[0] & 0xfU;
    return code[0] == 0x0f && (code[1] & 0xf0) == 0x80 ? code[1] & 0xfU : NO_CONDITION;
}

static bool is_plain_jump(const uint8_t *code)
{
    /* Segment prefixes, which also serve as padding and as notrack; address size; REX. */
    while (*code == 0x2e || *code == 0x3e || *code == 0x64 || *code == 0x65 || *code == 0x67 ||
           (*code & 0xf0) == 0x40)
        code++;
    return *code == JMP || *code == JMP_SHORT || (*code == 0xff && (code[1] >> 3 & 7) == 4);
}

bool tf_sled_is_known(const struct tf_sled *sled)
{
    const uint8_t *code = tf_sled_code(sled), *next = code + TF_SLED_SIZE;
    if (sled->kind > TF_SLED_ENTRY_WITH_ARGUMENTS)
        return true;
    if ((uintptr_t)code % HEAD_SIZE)
        return false;
    if (sled->kind == TF_SLED_EXIT)
        return code[0] == RET;
    return code[0] == JMP_SHORT && code[1] == SKIP &&
           (sled->kind != TF_SLED_TAIL || is_plain_jump(next) ||
            condition_of(next) != NO_CONDITION);
}

static void put_branch(uint8_t *bytes, uint8_t operation, const uint8_t *place, uintptr_t hook)
{
    uint32_t distance = (uint32_t)(hook - (uintptr_t)(place + TF_SLED_BRANCH_SIZE));
    bytes[0] = operation;
    __builtin_memcpy(bytes + 1, &distance, sizeof distance);
}

static void set_head(uint8_t *code, unsigned first, unsigned second)
{
    TF_RELEASE(*(uint16_t *)code, (uint16_t)(second << 8 | first));
}

/* Patching again changes nothing but the head. */
static void set_sled(uint8_t *code, const uint8_t bytes[TF_SLED_SIZE])
{
    for (unsigned i = HEAD_SIZE; i < TF_SLED_SIZE; i++)
        if (code[i] != bytes[i])
            code[i] = bytes[i];
    set_head(code, bytes[0], bytes[1]);
}

static void write_guarded(uint8_t *code, unsigned condition, uintptr_t hook, bool patched)
{
    uint8_t bytes[TF_SLED_SIZE] = {
        (uint8_t)(JCC | (condition ^ 1)), SKIP, [7] = /* nopl */ 0x0f, 0x1f, 0x40, 0x00};
    put_branch(bytes + TF_SLED_GUARD_SIZE, CALL, code + TF_SLED_GUARD_SIZE, hook);
    if (patched)
        set_sled(code, bytes);
    else
        set_head(code, JMP_SHORT, SKIP);
}

static void write_plain(uint8_t *code, uint8_t operation, uintptr_t hook, bool patched)
{
    uint8_t bytes[TF_SLED_SIZE] = {[5] = /* nopw */ 0x66, 0x0f, 0x1f, 0x44, 0x00, 0x00};
    put_branch(bytes, operation, code, hook);
    if (patched)
        set_sled(code, bytes);
    else if (operation == JMP)
        set_head(code, RET, NOP);
    else
        set_head(code, TEST, code[1]);
}

void tf_sled_write(const struct tf_sled *sled, const struct tf_stubs *stubs, bool patched)
{
    uint8_t *code = tf_sled_code(sled);
    /* A debugger hides which jump follows. The hooks do without an exit, and bear a spare one. */
    if (sled->kind == TF_SLED_TAIL && code[TF_SLED_SIZE] == BREAKPOINT)
        return;
    if (tf_sled_is_entry(sled))
        write_plain(code, CALL, stubs->enter, patched);
    else if (sled->kind == TF_SLED_EXIT)
        write_plain(code, JMP, stubs->leave, patched);
    else if (sled->kind == TF_SLED_TAIL && condition_of(code + TF_SLED_SIZE) == NO_CONDITION)
        write_plain(code, CALL, stubs->tail, patched);
    else if (sled->kind == TF_SLED_TAIL)
        write_guarded(code, condition_of(code + TF_SLED_SIZE), stubs->conditional_tail, patched);
}
