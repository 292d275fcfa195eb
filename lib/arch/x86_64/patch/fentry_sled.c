/* A sled has any alignment. So it is switched by a store of one byte, into an instruction of the
 * same length that changes only the flags, which are dead at a function's start and end.
 *
 *                                        patched               unpatched
 *   usual                                e8     call stub      a9     test $..., %eax
 *   if the linker did not relax it       ff 15  call *slot     85 15  test %edx, slot
 *
 * Exits are found by stepping from instruction to instruction. A mere search for their bytes could
 * hit the middle of one, and change what the program computes. */
#include "patch/fentry_sled.h"

#include <string.h>
#include <sys/param.h>

#include "arch/x86_64/instruction.h"

#define CALL_SIZE 5
#define LONGEST_PROLOGUE 256

enum { CALL = 0xe8, TEST = 0xa9, CALL_SLOT = 0xff, TEST_SLOT = 0x85, BY_RIP = 0x15 };
enum { JMP = 0xe9, JMP_SHORT = 0xeb, REP = 0xf3, RET = 0xc3, REX_W = 0x48 };

uintptr_t tf_fentry_find_entry(uintptr_t start, uintptr_t end, uintptr_t stub)
{
    if (end - start < CALL_SIZE)
        return 0;
    const uint8_t *code = tf_entry_sled_of((uint8_t *)start), *last = (uint8_t *)end - CALL_SIZE;
    if (code <= last && code[0] == CALL && (uintptr_t)tf_displaced(code + 1) == stub)
        return (uintptr_t)code;
    if (code < last && code[0] == CALL_SLOT && code[1] == BY_RIP &&
        *(const uintptr_t *)tf_displaced(code + 2) == stub)
        return (uintptr_t)code;
    return 0;
}

bool tf_fentry_begins_by_calling(uintptr_t start, uintptr_t end, uintptr_t hook)
{
    const uint8_t *last = (uint8_t *)MIN(start + LONGEST_PROLOGUE, end - CALL_SIZE + 1);
    for (const uint8_t *code = (uint8_t *)start;
         code < last && (code = memchr(code, CALL, (size_t)(last - code))); code++)
        if ((uintptr_t)tf_displaced(code + 1) == hook)
            return true;
    return false;
}

void tf_fentry_write_entry(uintptr_t sled, bool patched)
{
    uint8_t *code = (uint8_t *)sled;
    if (*code == CALL || *code == TEST)
        TF_RELEASE(*code, patched ? CALL : TEST);
    else if (*code == CALL_SLOT || *code == TEST_SLOT) /* and no debugger's breakpoint */
        TF_RELEASE(*code, patched ? CALL_SLOT : TEST_SLOT);
}

void tf_fentry_aim_entry(uintptr_t sled, const uintptr_t *stub)
{
    uint8_t *code = (uint8_t *)sled;
    if (*code != TEST && *code != TEST_SLOT)
        return;
    uint8_t *operand = code + (*code == TEST ? 1 : 2);
    uintptr_t target = *code == TEST ? *stub : (uintptr_t)stub;
    uint32_t distance = (uint32_t)(target - (uintptr_t)(operand + sizeof distance));
    memcpy(operand, &distance, sizeof distance);
}

/* A test of the program's own is followed by something that reads its result. */
static bool is_exit(const uint8_t *code, const uint8_t *end, uintptr_t stub)
{
    if ((*code != CALL && *code != TEST) || end - code <= CALL_SIZE ||
        (uintptr_t)tf_displaced(code + 1) != stub)
        return false;
    const uint8_t *next = tf_after_nops(code + CALL_SIZE);
    return *next == RET || (*next == REP && next[1] == RET) || tf_is_plain_jump(next);
}

/* The first from `code` on, or null. After an unknown instruction, x86 falls into step again within
 * a few bytes. */
static uint8_t *next_exit(uint8_t *code, const uint8_t *end, uintptr_t stub)
{
    for (; code < end; code += tf_instruction_length(code, end) ?: 1)
        if (is_exit(code, end, stub))
            return code;
    return NULL;
}

void tf_fentry_write_exits(uintptr_t start, uintptr_t end, uintptr_t stub, bool patched)
{
    for (uint8_t *code = (uint8_t *)start; (code = next_exit(code, (uint8_t *)end, stub));
         code += CALL_SIZE)
        TF_RELEASE(*code, patched ? CALL : TEST);
}

uintptr_t tf_fentry_find_cold(uintptr_t start, uintptr_t end, uintptr_t stub)
{
    const uint8_t *code = (uint8_t *)start, *limit = (uint8_t *)end;
    for (; code < limit; code += tf_instruction_length(code, limit) ?: 1) {
        if (is_exit(code, limit, stub)) {
            code = tf_after_nops(code + CALL_SIZE); /* a tail call leads to another function */
            continue;
        }
        size_t opcode = code[0] == JMP ? 1 : code[0] == 0x0f && (code[1] & 0xf0) == 0x80 ? 2 : 0;
        uintptr_t target =
            opcode && code + opcode + 4 <= limit ? (uintptr_t)tf_displaced(code + opcode) : start;
        if (target - start >= end - start)
            return target;
    }
    return 0;
}

/* `this` is in %rdi, or in %rsi if the result is returned in memory. A thunk adds to it, subtracts
 * from it, or loads its table of virtual functions into %r10 and adds an entry of that. */
static bool adjusts_this(const uint8_t *code)
{
    if (code[0] == REX_W && (code[1] == 0x81 || code[1] == 0x83))
        return (code[2] | 1) == 0xc7 || (code[2] | 1) == 0xef;
    return (code[0] == 0x4c && code[1] == 0x8b && (code[2] | 1) == 0x17) ||
           (code[0] == 0x49 && code[1] == 0x03 && (code[2] & 0x37) == 0x32);
}

uintptr_t tf_fentry_thunk_target(uintptr_t start, uintptr_t end, uintptr_t stub)
{
    const uint8_t *first = tf_after_endbr((uint8_t *)start), *code = first, *limit = (uint8_t *)end;
    while (limit - code > CALL_SIZE && adjusts_this(code))
        code += tf_instruction_length(code, limit) ?: 1;
    if (code == first || !is_exit(code, limit, stub))
        return 0;
    code = tf_after_nops(code + CALL_SIZE);
    if (*code == JMP_SHORT)
        return (uintptr_t)(code + 2 + (int8_t)code[1]);
    return *code == JMP ? (uintptr_t)tf_displaced(code + 1) : 0;
}
