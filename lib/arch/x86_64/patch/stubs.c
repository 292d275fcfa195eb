#include "patch/stubs.h"

#include <stddef.h>
#include <string.h>
#include <sys/mman.h>

#define PAGE_SIZE ((uintptr_t)4096)
#define REACH ((uintptr_t)INT32_MAX - (64 << 20)) /* less the size of anything that we aim at */

struct jump {
    uint8_t code[8]; /* jmp *target(%rip), and padding that stops speculation */
    uintptr_t target;
};

/* Pages stay for good, and later modules share them. */
struct page {
    struct jump enter, leave, tail, conditional_tail;
    const struct page *next;
};

static const struct page *pages;

static bool in_reach(uintptr_t target, uintptr_t low, uintptr_t high)
{
    return (target < low ? high - target : target - low) < REACH;
}

/* Below the code first: above an executable is its heap. */
static void *map_near(uintptr_t low, uintptr_t high)
{
    for (int upwards = 0; upwards < 2; upwards++) {
        for (uintptr_t distance = PAGE_SIZE; distance < REACH; distance += distance / 4) {
            uintptr_t wish = (upwards ? high + distance : low - distance) & ~(PAGE_SIZE - 1);
            if ((!upwards && distance >= low) || !in_reach(wish, low, high))
                break;
            void *page = mmap((void *)wish, PAGE_SIZE, PROT_READ | PROT_WRITE,
                              MAP_PRIVATE | MAP_ANONYMOUS | MAP_FIXED_NOREPLACE, -1, 0);
            if (page != MAP_FAILED && in_reach((uintptr_t)page, low, high))
                return page;
            if (page != MAP_FAILED)
                munmap(page, PAGE_SIZE);
        }
    }
    return NULL;
}

static struct jump jump_to(uintptr_t target)
{
    return (struct jump){{0xff, 0x25, 0x02, 0x00, 0x00, 0x00, 0xcc, 0xcc}, target};
}

static const struct page *page_near(uintptr_t low, uintptr_t high, const struct tf_stubs *hooks)
{
    for (const struct page *page = pages; page; page = page->next)
        if (in_reach((uintptr_t)page, low, high))
            return page;
    struct page *page = map_near(low, high);
    if (!page)
        return NULL;
    *page = (struct page){jump_to(hooks->enter), jump_to(hooks->leave), jump_to(hooks->tail),
                          jump_to(hooks->conditional_tail), pages};
    if (mprotect(page, PAGE_SIZE, PROT_READ | PROT_EXEC) != 0) {
        munmap(page, PAGE_SIZE);
        return NULL;
    }
    return pages = page;
}

bool tf_stubs_near(uintptr_t low, uintptr_t high, const struct tf_stubs *hooks,
                   struct tf_stubs *stubs)
{
    if (in_reach(hooks->enter, low, high)) {
        *stubs = *hooks;
        return true;
    }
    const struct page *page = page_near(low, high, hooks);
    if (page)
        *stubs = (struct tf_stubs){(uintptr_t)&page->enter, (uintptr_t)&page->leave,
                                   (uintptr_t)&page->tail, (uintptr_t)&page->conditional_tail};
    return page;
}
