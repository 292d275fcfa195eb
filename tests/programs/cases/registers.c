/* Arguments, results and errno across a thread's first event, refills and reductions. */
#include "cases.h"

#include <complex.h>
#include <errno.h>
#include <fenv.h>

#define ROUNDS 60000

/* As wide as this CPU's registers: compile with -march=native. */
#if defined(__AVX512F__)
#define LANES 8
#elif defined(__AVX__)
#define LANES 4
#else
#define LANES 2
#endif
typedef double vector __attribute__((vector_size(LANES * sizeof(double))));

TRACED vector mix(vector a, vector b, vector c, vector d, vector e, vector f, vector g, vector h)
{
    return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f + 7 * g + 8 * h;
}

TRACED long double third(long double value)
{
    return value / 3;
}

TRACED complex long double pair(long double value)
{
    return __builtin_complex(value, -value);
}

TRACED __int128 wide(long a, long b, long c, long d, long e, long f)
{
    return (__int128)(a + 2 * b + 3 * c) << 64 | (4 * d + 5 * e + 6 * f);
}

/* Through pointers, so that no compiler knows what they do. */
static __typeof__(mix) *volatile call_mix = mix;
static __typeof__(third) *volatile call_third = third;
static __typeof__(pair) *volatile call_pair = pair;
static __typeof__(wide) *volatile call_wide = wide;

UNTRACED static void *exercise(void *unused)
{
    fesetround(FE_UPWARD);
    for (int round = 1; round <= ROUNDS; round++) {
        vector v;
        for (int lane = 0; lane < LANES; lane++)
            v[lane] = round + lane;
        errno = round;
        feclearexcept(FE_ALL_EXCEPT);
        vector sum = call_mix(v, v + 1, v + 2, v + 3, v + 4, v + 5, v + 6, v + 7);
        for (int lane = 0; lane < LANES; lane++)
            CHECK(sum[lane] == 36 * v[lane] + 168);
        CHECK(call_third(3.0L * round + 0x3p-40L) == round + 0x1p-40L);
        complex long double both = call_pair(round);
        CHECK(creall(both) == round && cimagl(both) == -round);
        CHECK(call_wide(round, 1, 2, 3, 4, round) ==
              ((__int128)(round + 8) << 64 | (32 + 6 * round)));
        CHECK(errno == round && !fetestexcept(FE_ALL_EXCEPT) && fegetround() == FE_UPWARD);
    }
    return unused;
}

CASE(registers)
{
    in_thread(exercise);
}

CASE(traps)
{
    feenableexcept(FE_ALL_EXCEPT);
}
