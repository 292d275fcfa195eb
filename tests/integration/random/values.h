/* The types of a random program. Each has make_T, from a hash, and mix_T, into a hash. All
 * arithmetic is exact, so no choice of the compiler changes a result. It is C and C++. */
#include <errno.h>
#include <fenv.h>
#include <pthread.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#define INLINE static inline __attribute__((always_inline, no_instrument_function, unused))
#define CALLED __attribute__((noinline))

typedef unsigned long hash;

INLINE hash stir(hash state, hash value)
{
    state = (state ^ value) * 0x9e3779b97f4a7c15UL;
    return state ^ state >> 29;
}

#define NUMBER(name, type, value)                                                                  \
    typedef type name;                                                                             \
    INLINE name make_##name(hash h)                                                                \
    {                                                                                              \
        return (name)(value);                                                                      \
    }                                                                                              \
    INLINE hash mix_##name(hash h, name x)                                                         \
    {                                                                                              \
        return stir(h, (hash)(long)x);                                                             \
    }
#define SMALL ((long)(h % 2001) - 1000)

NUMBER(i8, signed char, SMALL / 8)
NUMBER(i32, int, SMALL)
NUMBER(u32, unsigned, h)
NUMBER(i64, long, h)
NUMBER(f32, float, SMALL)
NUMBER(f64, double, (long)h >> 12)
NUMBER(f80, long double, (long)h)

/* A type of `count` parts, of which `part` is the i-th of x. */
#define PARTS(name, count, element, part)                                                          \
    INLINE name make_##name(hash h)                                                                \
    {                                                                                              \
        name x = {0};                                                                              \
        for (int i = 0; i < (count); i++)                                                          \
            (part) = make_##element(h = stir(h, 1));                                               \
        return x;                                                                                  \
    }                                                                                              \
    INLINE hash mix_##name(hash h, name x)                                                         \
    {                                                                                              \
        for (int i = 0; i < (count); i++)                                                          \
            h = mix_##element(h, part);                                                            \
        return h;                                                                                  \
    }
#define ARRAY(name, count, element)                                                                \
    typedef struct {                                                                               \
        element at[count];                                                                         \
    } name;                                                                                        \
    PARTS(name, count, element, x.at[i])
#define VECTOR(name, count, element)                                                               \
    typedef element name __attribute__((vector_size((count) * sizeof(element))));                  \
    PARTS(name, count, element, x[i])

ARRAY(two_i64, 2, i64)
ARRAY(two_f64, 2, f64)
ARRAY(three_f32, 3, f32)
ARRAY(one_f80, 1, f80)
ARRAY(nine_i64, 9, i64)
VECTOR(v128, 4, f32)
#ifdef __AVX__
VECTOR(v256, 4, f64)
#endif
#ifdef __AVX512F__
VECTOR(v512, 8, f64)
#endif

/* A type of two parts that may differ. */
#define PAIR(name, first_type, first, second_type, second)                                         \
    INLINE name make_##name(hash h)                                                                \
    {                                                                                              \
        name x = {0};                                                                              \
        (first) = make_##first_type(h);                                                            \
        (second) = make_##second_type(stir(h, 2));                                                 \
        return x;                                                                                  \
    }                                                                                              \
    INLINE hash mix_##name(hash h, name x)                                                         \
    {                                                                                              \
        return mix_##second_type(mix_##first_type(h, first), second);                              \
    }

typedef struct {
    i64 whole;
    f64 real;
} mixed;
typedef _Complex double c128;
typedef _Complex long double c160;
PAIR(mixed, i64, x.whole, f64, x.real)
PAIR(c128, f64, __real__ x, f64, __imag__ x)
PAIR(c160, f80, __real__ x, f80, __imag__ x)
