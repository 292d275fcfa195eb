/* How a program's calls of libgomp reach the library.
 *
 * Each entry point has the symbol version that it has in libgomp, but not as its default. So the
 * dynamic linker binds to it the calls of objects that were linked with libgomp, and nothing else
 * sees it: not a weak reference, dlsym, a configure check or --as-needed. */
#include "hooks/openmp/gomp/record.h"
#include "hooks/openmp/gomp/tasks.h"
#include "runtime/start.h"

#define EACH_0(F, none) none
#define EACH_1(F, none) F(0)
#define EACH_2(F, none) EACH_1(F, ), F(1)
#define EACH_3(F, none) EACH_2(F, ), F(2)
#define EACH_4(F, none) EACH_3(F, ), F(3)
#define EACH_5(F, none) EACH_4(F, ), F(4)
#define EACH_6(F, none) EACH_5(F, ), F(5)
#define EACH_7(F, none) EACH_6(F, ), F(6)
#define EACH_8(F, none) EACH_7(F, ), F(7)
#define EACH_9(F, none) EACH_8(F, ), F(8)
#define EACH_10(F, none) EACH_9(F, ), F(9)
#define EACH_11(F, none) EACH_10(F, ), F(10)
#define PARAMETER(n) uintptr_t a##n
#define ARGUMENT(n) a##n
#define FIRST(...) FIRST_OF(__VA_ARGS__, 0)
#define FIRST_OF(first, ...) (first)

/* Not inlined: an entry point that has `call` in its frame could not jump to another runtime, which
 * names a construct after its return address. */
#define RECORD(name, count, handler, construct)                                                    \
    __attribute__((noinline)) static uintptr_t record_##name(uintptr_t site, uintptr_t sp,         \
                                                             EACH_##count(PARAMETER, int a0))      \
    {                                                                                              \
        /* A child of the process that `tracefit run` started records from its first team on. */   \
        if (tf_gomp_starts_team(TF_##name) && !TF_ACQUIRE(tf_process.recording))                   \
            tf_start();                                                                            \
        struct tf_gomp_call call = {TF_##name,                                                     \
                                    TF_OMP_##construct,                                            \
                                    (const void *)site,                                            \
                                    {EACH_##count(ARGUMENT, (uintptr_t)a0)}};                      \
        return tf_gomp_record(tf_gomp_##handler, &call, sp);                                       \
    }

/* A body's first line is its construct's, even if this is a tail call. A site is a return address,
 * and so lies one byte further. */
#define ENTRY(name, version, count, handler, construct)                                            \
    RECORD(name, count, handler, construct)                                                        \
    TF_EXPORT uintptr_t gomp_entry_##name(EACH_##count(PARAMETER, void))                           \
    {                                                                                              \
        uintptr_t site = tf_gomp_takes_body(TF_##name) ? FIRST(EACH_##count(ARGUMENT, 0U)) + 1     \
                                                       : (uintptr_t)__builtin_return_address(0);   \
        uintptr_t route = tf_gomp_route(TF_##name, site);                                          \
        if (route > TF_GOMP_TRACED_WITHOUT_SITE)                                                   \
            return ((__typeof__(gomp_entry_##name) *)route)(EACH_##count(ARGUMENT, ));             \
        return record_##name(route == TF_GOMP_TRACED ? site : 0, TF_FRAME_ADDRESS(),               \
                             EACH_##count(ARGUMENT, 0));                                           \
    }                                                                                              \
    __asm__(".symver gomp_entry_" #name ", " #name "@" version);

TF_GOMP_FUNCTIONS(ENTRY)
