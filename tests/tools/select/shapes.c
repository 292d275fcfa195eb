/* A program with one of each kind of call and loop.
 *
 *   main -> init -> init_table -> leaf
 *        -> step -> nest, forward => leaf, library_work -> library_inner, (indirectly) hidden
 *        -> dispatch, ping <-> pong */
#include <stdio.h>
#include <stdlib.h>

#define FUNCTION __attribute__((noinline))

void library_work(void);

volatile int sink;
volatile int bound = 3;

FUNCTION void leaf(void)
{
    sink++;
}

FUNCTION void hidden_helper(void)
{
    sink += 2;
}

FUNCTION void hidden(void)
{
    hidden_helper();
    sink++;
}

void (*volatile callback)(void) = hidden;

FUNCTION void forward(void)
{
    sink += 3;
    leaf();
}

FUNCTION void nest(void)
{
    for (int i = 0; i < bound; i++)
        for (int j = 0; j < bound; j++)
            sink += i * j;
}

FUNCTION void init_table(void)
{
    for (int i = 0; i < bound; i++)
        leaf();
}

FUNCTION void init(void)
{
    /* This branch is moved to the end, and jumps back without being a loop. */
    if (__builtin_expect(bound > 100, 0))
        puts("large");
    init_table();
    if (bound < 0)
        abort();
}

FUNCTION void dispatch(void)
{
    switch (bound) {
    case 0:
        sink += 11;
        break;
    case 1:
        sink *= 12;
        break;
    case 2:
        sink -= 13;
        break;
    case 3:
        sink ^= 14;
        break;
    case 4:
        sink |= 15;
        break;
    default:
        sink &= 16;
    }
}

void pong(int count);

FUNCTION void ping(int count)
{
    if (count)
        pong(count - 1);
    sink++;
}

FUNCTION void pong(int count)
{
    ping(count);
    sink--;
}

FUNCTION void step(void)
{
    nest();
    forward();
    library_work();
    callback();
    sink++;
}

int main(void)
{
    init();
    for (int i = 0; i < 2 * bound; i++)
        step();
    dispatch();
    ping(bound);
    return 0;
}
