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
#define LONGEST_THUNK 48 /* with the padding after it */

enum { CALL = 0xe8, TEST = 0xa9, CALL_SLOT = 0xff, TEST_SLOT = 0x85, BY_RIP = 0x15 };
enum { NOP = 0x90, ADDR32 = 0x67, REP = 0xf3, RET = 0xc3, REX_W = 0x48 };

uintptr_t tf_fentry_find_entry(uintptr_t start, uintptr_t end, uintptr_t stub)
{
    if (end - start < CALL_SIZE)
        return 0;
    /* Nops come from -fpatchable-function-entry. They or a prefix also pad a call that the linker
     * has made direct. */
    const uint8_t *code = tf_after_endbr((const uint8_t *)start),
                  *last = (uint8_t *)end - CALL_SIZE;
    while (code < last && (*code == NOP || *code == ADDR32 || tf_saves_chain(code)))
        code += tf_saves_chain(code) ? TF_CHAIN_SIZE : 1;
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

/* A test of the program's own is followed by something that reads its result. */
static bool is_exit(const uint8_t *code, const uint8_t *end, uintptr_t stub)
{
    const uint8_t *next = code + CALL_SIZE;
    return (*code == CALL || *code == TEST) && next < end &&
           (uintptr_t)tf_displaced(code + 1) == stub &&
           (*next == RET || (*next == REP && next[1] == RET) || tf_is_plain_jump(next));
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

/* `this` is in %rdi, or in %rsi if the result is returned in memory. A thunk adds to it, subtracts
 * from it, or first loads its table of virtual functions into %r10. */
static bool adjusts_this(const uint8_t *code)
{
    if (code[0] == REX_W && (code[1] == 0x81 || code[1] == 0x83))
        return (code[2] | 1) == 0xc7 || (code[2] | 1) == 0xef;
    return code[0] == 0x4c && code[1] == 0x8b && (code[2] | 1) == 0x17;
}

bool tf_fentry_is_thunk(uintptr_t start, uintptr_t end, uintptr_t stub)
{
    return end - start > CALL_SIZE + 4 && end - start <= LONGEST_THUNK &&
           adjusts_this(tf_after_endbr((const uint8_t *)start)) &&
           next_exit((uint8_t *)start, (uint8_t *)end, stub);
}
