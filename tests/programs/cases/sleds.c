/* Code that is not as a current clang and the usual linker leave it. */
#include "cases.h"

#include <limits.h>
#include <sys/prctl.h>
#include <time.h>

#ifdef BRANCHES
extern long (*const branches[32])(long, long);
void call_pops(void);

/* Each condition holds for some of these and fails for others. */
static const long pairs[][2] = {{1, 1}, {1, 2}, {2, 1}, {LONG_MIN, 1}, {-1, 1}, {4, 1}};

UNTRACED static unsigned long take_all(long *jumps)
{
    unsigned long digest = 0;
    for (size_t i = 0; i < 32; i++) {
        for (size_t j = 0; j < sizeof pairs / sizeof *pairs; j++) {
            long result = branches[i](pairs[j][0], pairs[j][1]);
            *jumps += result == 1;
            digest = digest * 31 + (unsigned long)result;
        }
    }
    return digest;
}

/* With an argument, it goes on for long enough to be throttled and probed. */
CASE(branches)
{
    long jumps = 0, more = 0;
    unsigned long digest = take_all(&jumps);
    while (arguments[0] && clock() < CLOCKS_PER_SEC / 2)
        for (int i = 0; i < 100; i++)
            CHECK(take_all(&more) == digest);
    call_pops();
    printf("%ld %lu\n", jumps, digest);
}
#endif

long total;

TRACED void twin(long step)
{
    total += step;
}

TRACED void other_twin(long step)
{
    total += step;
}

TRACED void unused(void)
{
    total = 0;
}

/* The test has the linker put this beyond the data. */
__attribute__((section("far_code"))) TRACED void far_away(long step)
{
    total -= step;
}

CASE(layout)
{
    for (long i = 0; i < 1000; i++) {
        twin(i);
        other_twin(2 * i);
        far_away(i);
    }
    printf("%ld\n", total);
}

/* Becomes the same program under W^X. It needs Linux 6.3. */
CASE(forbids_writing_code)
{
    enum { SET_MDWE = 65, REFUSE_EXEC_GAIN = 1 };
    CHECK(prctl(SET_MDWE, REFUSE_EXEC_GAIN, 0, 0, 0) == 0);
    execv(arguments[0], arguments);
}
