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

#define MEANING(name, version, count, handler, construct) {tf_gomp_##handler, TF_OMP_##construct},
static const struct {
    tf_gomp_handler *handler;
    enum tf_construct kind;
} meanings[TF_GOMP_N] = {TF_GOMP_FUNCTIONS(MEANING)};

/* Not inlined: an entry point that has `call` in its frame could not jump to another runtime, which
 * names a construct after its return address. A child of the process that `tracefit run` started
 * records from its first team on. */
#define RECORD(count)                                                                              \
    __attribute__((noinline)) static uintptr_t record_##count(                                     \
        enum tf_gomp_id id, uintptr_t site, uintptr_t sp, EACH_##count(PARAMETER, uintptr_t a0))   \
    {                                                                                              \
        if (tf_gomp_starts_team(id) && !TF_ACQUIRE(tf_process.recording))                          \
            tf_start();                                                                            \
        struct tf_gomp_call call = {                                                               \
            id, meanings[id].kind, (const void *)site, {EACH_##count(ARGUMENT, a0)}};              \
        return tf_gomp_record(meanings[id].handler, &call, sp);                                    \
    }

RECORD(0)
RECORD(1)
RECORD(3)
RECORD(4)
RECORD(5)
RECORD(6)
RECORD(7)
RECORD(8)
RECORD(9)
RECORD(10)
RECORD(11)

/* A body's first line is its construct's, even if this is a tail call. A site is a return address,
 * and so lies one byte further. */
#define ENTRY(name, version, count, handler, construct)                                            \
    TF_EXPORT __attribute__((section("tf_gomp_entries"))) uintptr_t gomp_entry_##name(             \
        EACH_##count(PARAMETER, void))                                                             \
    {                                                                                              \
        uintptr_t site = tf_gomp_takes_body(TF_##name) ? FIRST(EACH_##count(ARGUMENT, 0U)) + 1     \
                                                       : (uintptr_t)__builtin_return_address(0);   \
        uintptr_t route = tf_gomp_route(TF_##name, site);                                          \
        if (route > TF_GOMP_TRACED_WITHOUT_SITE)                                                   \
            return ((__typeof__(gomp_entry_##name) *)route)(EACH_##count(ARGUMENT, ));             \
        return record_##count(TF_##name, route == TF_GOMP_TRACED ? site : 0, TF_FRAME_ADDRESS(),   \
                              EACH_##count(ARGUMENT, 0));                                          \
    }                                                                                              \
    __asm__(".symver gomp_entry_" #name ", " #name "@" version);

TF_GOMP_FUNCTIONS(ENTRY)

extern const char __start_tf_gomp_entries[] TF_HIDDEN, __stop_tf_gomp_entries[] TF_HIDDEN;

/* A function that jumps to one of them is not to end at the jump. */
__attribute__((constructor)) static void announce_entries(void)
{
    TF_STORE(tf_gomp_wrappers.low, (uintptr_t)__start_tf_gomp_entries);
    TF_STORE(tf_gomp_wrappers.high, (uintptr_t)__stop_tf_gomp_entries);
}
