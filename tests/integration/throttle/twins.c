/* Three functions whose addresses ask for the same counter, with an argument in every register. The
 * n-th is called n times as often as the first. It prints the first's calls. */
#include <stdio.h>
#include <time.h>

#define TWIN(name)                                                                                 \
    __attribute__((noinline, aligned(65536))) long name(long a, long b, long c, long d, long e,    \
                                                        long f)                                    \
    {                                                                                              \
        __asm__ volatile("");                                                                      \
        return a + 2 * b + 3 * c + 4 * d + 5 * e + 6 * f;                                          \
    }

TWIN(once)
TWIN(twice)
TWIN(thrice)

int main(void)
{
    long (*volatile twins[])(long, long, long, long, long, long) = {once,   twice,  twice,
                                                                    thrice, thrice, thrice};
    long rounds = 0;
    for (; rounds % 1000 || clock() < CLOCKS_PER_SEC / 4; rounds++)
        for (long i = 0; i < 6; i++)
            if (twins[i](rounds, i, i + 1, i + 2, i + 3, i + 4) != rounds + 20 * i + 50)
                return 1;
    printf("%ld\n", rounds);
    return 0;
}
