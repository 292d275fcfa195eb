#include "flush/collective/ranks.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

#include "base/assert.h"

/* AddressSanitizer has to be told of each change of stack. */
__attribute__((weak)) void __sanitizer_start_switch_fiber(void **fake_stack, const void *bottom,
                                                          size_t size);
__attribute__((weak)) void __sanitizer_finish_switch_fiber(void *fake_stack, const void **bottom,
                                                           size_t *size);

struct rank {
    struct tf_transport transport;
    struct world *world;
    struct rank *next_ready;
    bool waits, sends;
    uint32_t peer;
    void *data;
    size_t size;
    ucontext_t context;
};

struct world {
    struct rank *ranks;
    struct rank *ready; /* a stack: going depth first keeps few ranks' data alive at once */
    uint32_t finished;
    tf_rank_body *body;
    void *argument;
    ucontext_t scheduler;
    const void *stack; /* the scheduler's */
    size_t stack_size;
};

/* makecontext passes no pointers. */
static _Thread_local struct rank *running;

/* This and `prepare` call what may return twice, which must not clobber their caller's loop. */
__attribute__((noinline)) static void switch_to(ucontext_t *own, const ucontext_t *other,
                                                const void *stack, size_t stack_size)
{
    void *fake_stack = NULL;
    if (__sanitizer_start_switch_fiber)
        __sanitizer_start_switch_fiber(&fake_stack, stack, stack_size);
    swapcontext(own, other);
    if (__sanitizer_finish_switch_fiber)
        __sanitizer_finish_switch_fiber(fake_stack, NULL, NULL);
}

static void make_ready(struct rank *rank)
{
    rank->waits = false;
    rank->next_ready = rank->world->ready;
    rank->world->ready = rank;
}

/* A synchronous send or receive: whichever of the two ranks comes second copies the data. */
static void meet(struct rank *self, bool sends, uint32_t peer, void *data, size_t size)
{
    TF_ASSERT(peer < self->transport.ranks && peer != self->transport.rank);
    struct world *world = self->world;
    struct rank *other = &world->ranks[peer];
    if (other->waits && other->sends != sends && other->peer == self->transport.rank &&
        other->size == size) {
        if (size)
            memcpy(sends ? other->data : data, sends ? data : other->data, size);
        make_ready(other);
        return;
    }
    self->waits = true;
    self->sends = sends;
    self->peer = peer;
    self->data = data;
    self->size = size;
    switch_to(&self->context, &world->scheduler, world->stack, world->stack_size);
}

static void send_to(struct tf_transport *self, uint32_t to, const void *data, size_t size)
{
    meet((struct rank *)self, true, to, (void *)data, size);
}

static void receive_from(struct tf_transport *self, uint32_t from, void *data, size_t size)
{
    meet((struct rank *)self, false, from, data, size);
}

static void run_body(void)
{
    struct world *world = running->world;
    if (__sanitizer_finish_switch_fiber)
        __sanitizer_finish_switch_fiber(NULL, &world->stack, &world->stack_size);
    world->body(&running->transport, world->argument);
    world->finished++;
    if (__sanitizer_start_switch_fiber)
        __sanitizer_start_switch_fiber(NULL, world->stack, world->stack_size);
}

__attribute__((noinline)) static void prepare(struct rank *rank, void *stack, size_t stack_size)
{
    getcontext(&rank->context);
    rank->context.uc_stack = (stack_t){.ss_sp = stack, .ss_size = stack_size};
    rank->context.uc_link = &rank->world->scheduler;
    makecontext(&rank->context, run_body, 0);
    make_ready(rank);
}

bool tf_run_ranks(uint32_t ranks, size_t stack_size, tf_rank_body *body, void *context)
{
    struct world world = {.body = body, .argument = context};
    /* One mapping without guard pages: the kernel allows too few mappings for one a rank. */
    char *stacks = mmap(NULL, ranks * stack_size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK, -1, 0);
    if (stacks == MAP_FAILED)
        return false;
    madvise(stacks, ranks * stack_size, MADV_NOHUGEPAGE);
    world.ranks = calloc(ranks, sizeof *world.ranks);
    for (uint32_t i = world.ranks ? ranks : 0; i--;) {
        world.ranks[i].transport = (struct tf_transport){i, ranks, send_to, receive_from, false};
        world.ranks[i].world = &world;
        prepare(&world.ranks[i], stacks + i * stack_size, stack_size);
    }
    while ((running = world.ready)) {
        world.ready = running->next_ready;
        switch_to(&world.scheduler, &running->context,
                  stacks + running->transport.rank * stack_size, stack_size);
    }
    free(world.ranks);
    munmap(stacks, ranks * stack_size);
    return world.finished == ranks;
}
