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
#include "patch/xray_sled.h"

#include <stddef.h>
#include <sys/mman.h>

#include "arch/x86_64/instruction.h"

#define HEAD_SIZE 2
#define SKIP (TF_SLED_SIZE - HEAD_SIZE)
#define NO_CONDITION 16U
#define PAGE_SIZE ((uintptr_t)4096)
#define REACH ((uintptr_t)INT32_MAX - (64 << 20)) /* less the size of anything that we aim at */

enum { JCC = 0x70, NOP = 0x90, TEST = 0xa9, RET = 0xc3, CALL = 0xe8, JMP = 0xe9, JMP_SHORT = 0xeb };
enum { BREAKPOINT = 0xcc };

/* The condition code of a short or near jcc. Its lowest bit negates it. */
static unsigned condition_of(const uint8_t *code)
{
    if ((code[0] & 0xf0) == JCC)
        return code[0] & 0xfU;
    return code[0] == 0x0f && (code[1] & 0xf0) == 0x80 ? code[1] & 0xfU : NO_CONDITION;
}

bool tf_sled_is_known(const struct tf_sled *sled)
{
    const uint8_t *code = (uint8_t *)tf_sled_code(sled), *next = code + TF_SLED_SIZE;
    if (sled->kind > TF_SLED_ENTRY_WITH_ARGUMENTS)
        return true;
    if ((uintptr_t)code % HEAD_SIZE)
        return false;
    if (sled->kind == TF_SLED_EXIT)
        return code[0] == RET;
    return code[0] == JMP_SHORT && code[1] == SKIP &&
           (sled->kind != TF_SLED_TAIL || tf_is_plain_jump(next) ||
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
    else if (code[0] != JMP_SHORT) /* as compiled, the rest is no test's operand and nop */
        set_head(code, TEST, code[1]);
}

void tf_sled_write(const struct tf_sled *sled, const struct tf_stubs *stubs, bool patched)
{
    uint8_t *code = (uint8_t *)tf_sled_code(sled);
    if (tf_sled_is_entry(sled))
        write_plain(code, CALL, stubs->enter, patched);
    else if (sled->kind == TF_SLED_EXIT)
        write_plain(code, JMP, stubs->leave, patched);
    /* A debugger hides which jump follows. The hooks do without an exit, and bear a spare one. */
    if (sled->kind != TF_SLED_TAIL || code[TF_SLED_SIZE] == BREAKPOINT)
        return;
    unsigned condition = condition_of(code + TF_SLED_SIZE);
    if (condition == NO_CONDITION)
        write_plain(code, CALL, stubs->tail, patched);
    else
        write_guarded(code, condition, stubs->conditional_tail, patched);
}

struct far_jump {
    uint8_t code[8]; /* jmp *target(%rip), and padding that stops speculation */
    uintptr_t target;
};

/* Pages stay for good, and later modules share them. */
struct jump_page {
    struct far_jump enter, leave, tail, conditional_tail, count;
    struct tf_stubs stubs; /* the addresses of those */
    const struct jump_page *next;
};

static const struct jump_page *pages;

static bool in_reach(uintptr_t target, uintptr_t low, uintptr_t high)
{
    return (target < low ? high - target : target - low) < REACH;
}

/* Below the code first: above an executable is its heap. */
static void *map_near(uintptr_t low, uintptr_t high)
{
    for (int upwards = 0; upwards < 2; upwards++) {
        for (uintptr_t distance = PAGE_SIZE; distance < REACH; distance += distance / 4) {
            uintptr_t address = (upwards ? high + distance : low - distance) & ~(PAGE_SIZE - 1);
            if ((!upwards && distance >= low) || !in_reach(address, low, high))
                break;
            void *page = mmap((void *)address, PAGE_SIZE, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
            if (page == MAP_FAILED)
                continue;
            if (in_reach((uintptr_t)page, low, high))
                return page;
            munmap(page, PAGE_SIZE);
        }
    }
    return NULL;
}

static struct far_jump jump_to(uintptr_t target)
{
    return (struct far_jump){{0xff, 0x25, 0x02, 0x00, 0x00, 0x00, 0xcc, 0xcc}, target};
}

const struct tf_stubs *tf_stubs_near(uintptr_t low, uintptr_t high, const struct tf_stubs *hooks)
{
    if (in_reach(hooks->enter, low, high))
        return hooks;
    for (const struct jump_page *page = pages; page; page = page->next)
        if (in_reach((uintptr_t)page, low, high))
            return &page->stubs;
    struct jump_page *page = map_near(low, high);
    if (!page)
        return NULL;
    *page = (struct jump_page){jump_to(hooks->enter), jump_to(hooks->leave),
                               jump_to(hooks->tail),  jump_to(hooks->conditional_tail),
                               jump_to(hooks->count), .next = pages};
    page->stubs =
        (struct tf_stubs){(uintptr_t)&page->enter, (uintptr_t)&page->leave, (uintptr_t)&page->tail,
                          (uintptr_t)&page->conditional_tail, (uintptr_t)&page->count};
    if (mprotect(page, PAGE_SIZE, PROT_READ | PROT_EXEC) != 0) {
        munmap(page, PAGE_SIZE);
        return NULL;
    }
    pages = page;
    return &page->stubs;
}
