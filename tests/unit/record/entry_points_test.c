/* A differential test: the same seeded events, played through each entry point of the recorder,
 * must leave the same image. meson.build also runs it on assembly with planted faults, and expects
 * it to fail. */
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#include "hooks/gcc/hooks.h"
#include "hooks/hook.h"
#include "hooks/wrapper.h"
#include "record/selective/detail.h"
#include "recorder.h"
#include "suite.h"

#define FUNCTIONS 40
#define FUNCTION_SIZE 64

/* Those from GCC_HOOKS on know functions only. */
enum entry_point {
    GENERAL,
    FAST_IN_C,
    WRAPPER,
    GCC_HOOKS,
    XRAY_RETURN,
    XRAY_TAIL_CALL,
    FENTRY_RETURN,
    FENTRY_TAIL_CALL,
    FENTRY_NESTED
};

#define LAST_ENTRY_POINT (TF_ASSEMBLY ? FENTRY_NESTED : GCC_HOOKS)

static const struct scenario {
    const char *policy;
    uint64_t budget;
    enum tf_class class_;
    enum tf_detail level;
    uint8_t request;
} scenarios[] = {
    {"duration", 8 << 20, TF_CLASS_FUNCTION, TF_DETAIL_FULL, 0},
    {"duration", 256 << 10, TF_CLASS_FUNCTION, TF_DETAIL_FULL, 0},
    {"depth", 8 << 20, TF_CLASS_FUNCTION, TF_DETAIL_FULL, 0},
    {"depth", 256 << 10, TF_CLASS_FUNCTION, TF_DETAIL_FULL, 0},
    {"occurrence", 256 << 10, TF_CLASS_FUNCTION, TF_DETAIL_FULL, 0},
    {"class,depth=3,duration", 256 << 10, TF_CLASS_FUNCTION, TF_DETAIL_FULL, 0},
    {"duration", 256 << 10, TF_CLASS_FUNCTION, TF_DETAIL_COUNT, 0},
    {"duration", 256 << 10, TF_CLASS_FUNCTION, TF_DETAIL_BURST, 0},
    {"duration", 256 << 10, TF_CLASS_FUNCTION, TF_DETAIL_FULL, TF_DETAIL_FULL | TF_REQUEST_PINNED},
    {"duration", 8 << 20, TF_CLASS_MPI_P2P, TF_DETAIL_FULL, 0},
    {"duration", 256 << 10, TF_CLASS_MPI_P2P, TF_DETAIL_FULL, 0},
    {"duration", 256 << 10, TF_CLASS_MPI_P2P, TF_DETAIL_BURST, 0},
};

struct outcome {
    uint64_t events, general_events;
    uint8_t image[]; /* the bins, the cut, the reductions and the totals of each path */
};

static const struct scenario *scenario;
static enum entry_point entry_point;
static struct outcome *outcome;
static uint64_t seed = 7;

/* The linker sends the hooks' calls of the general path through these, so that they are counted. */
// NOLINTBEGIN(bugprone-reserved-identifier, bugprone-macro-parentheses)
#define COUNT_CALLS_OF(type, name)                                                                 \
    __typeof__(name) __real_##name, __wrap_##name;                                                 \
    type __wrap_##name(struct tf_thread_state *state, uint64_t key, uintptr_t sp,                  \
                       enum tf_binding binding)                                                    \
    {                                                                                              \
        outcome->general_events++;                                                                 \
        return __real_##name(state, key, sp, binding);                                             \
    }
COUNT_CALLS_OF(struct tf_frame *, tf_enter)
COUNT_CALLS_OF(struct tf_frame *, tf_leave_begin)
COUNT_CALLS_OF(bool, tf_leave)
// NOLINTEND(bugprone-reserved-identifier, bugprone-macro-parentheses)

static void call(unsigned function, unsigned depth);

/* Sometimes none, so that events meet in one tick; sometimes too much for a short record. */
static void let_time_pass(void)
{
    uint64_t dice = next_random(&seed);
    tf_fake_ticks += dice % 512 == 0 ? dice >> (28 + dice / 512 % 30) : dice >> 58;
    outcome->events++;
}

__attribute__((noinline, used)) static void body(unsigned function, unsigned depth)
{
    for (uint64_t children = depth ? next_random(&seed) % (depth < 4 ? 5 : 1) : 8000; children--;)
        call((function * 3 + 1 + (unsigned)(next_random(&seed) % 3)) % FUNCTIONS, depth + 1);
    let_time_pass();
}

#if TF_ASSEMBLY
/* Functions around `body` with patched sleds. */
#define WITH_SLEDS(name, entry, exit)                                                              \
    __asm__(".pushsection .text; .p2align 6; " #name ": .rept 40; .p2align 6;" entry               \
            "; push %rax; call body; pop %rax;" exit ";.endr; .popsection");                       \
    extern char name[] /* NOLINT(bugprone-macro-parentheses) */
#define ENTER "call tf_sled_enter;"
#define TAIL_CALL "jmp 1f; .p2align 1; 1: ret"
WITH_SLEDS(xray_returning, ENTER ".nops 6", "jmp tf_xray_leave");
WITH_SLEDS(xray_tail_calling, ENTER ".nops 6", "call tf_xray_tail; .nops 6;" TAIL_CALL);
WITH_SLEDS(fentry_returning, ENTER, "call tf_fentry_leave; ret");
WITH_SLEDS(fentry_tail_calling, ENTER, "call tf_fentry_leave;" TAIL_CALL);
WITH_SLEDS(fentry_nested, "push %r10;" ENTER "pop %r10", "call tf_fentry_leave; ret");
static char *const with_sleds[] = {xray_returning, xray_tail_calling, fentry_returning,
                                   fentry_tail_calling, fentry_nested};
#else
static char *with_sleds[1];
#endif

/* Regions get their ids in the order of their first calls, as functions do. */
static const struct tf_region *region_of(unsigned function)
{
    static const struct tf_region *regions[FUNCTIONS];
    if (!regions[function])
        regions[function] = define_region((char[]){(char)('A' + function), 0}, scenario->class_);
    return regions[function];
}

static void leave_wrapper(const struct tf_region *region, uintptr_t sp)
{
    struct tf_thread_state *state = tf_wrapper_return(region, sp, false);
    if (!tf_wrapper_drop(state))
        tf_leave_finish(state, NULL, 0);
    tf_hook_end(state);
}

__attribute__((noinline)) static void call(unsigned function, unsigned depth)
{
    static char addresses[FUNCTIONS][16];
    uintptr_t sp = TF_FRAME_ADDRESS();
    const struct tf_region *region = entry_point < GCC_HOOKS ? region_of(function) : NULL;
    uint64_t key = (uintptr_t)region;
    bool fast = entry_point == FAST_IN_C;
    let_time_pass();
    if (entry_point == WRAPPER) {
        tf_wrapper_enter(region, sp, false);
        body(function, depth);
        leave_wrapper(region, sp);
    } else if (entry_point == GCC_HOOKS) {
        tf_instrument_enter(addresses[function]);
        body(function, depth);
        tf_instrument_leave(addresses[function]);
    } else if (entry_point >= XRAY_RETURN) {
        char *first = with_sleds[entry_point - XRAY_RETURN];
        ((__typeof__(body) *)(first + function * FUNCTION_SIZE))(function, depth);
    } else {
        if (!fast || !tf_enter_fast(key, sp, sp, sp, TF_IGNORED_BY_FUNCTIONS))
            tf_hook_enter(key, sp, TF_BY_FRAME);
        body(function, depth);
        if (!fast || !tf_leave_fast(sp, sp))
            tf_hook_leave(key, sp, TF_BY_FRAME);
    }
    TF_IN_ORDER(); /* no tail call */
}

static void play(void)
{
    start_recorder(scenario->budget, scenario->policy);
    tf_detail_set_base(scenario->level);
    struct tf_thread_state *state = tf_hook_begin(TF_FRAME_ADDRESS());
    if (scenario->request)
        tf_detail_adopt(state, scenario->request);
    tf_hook_end(state);
    call(0, 0);
    tf_unwind(tf_self, 0); /* a tail call may be pending */

    const struct tf_header *header = tf_buffer.header;
    uint8_t *to = outcome->image;
    to = mempcpy(to, tf_buffer.bins, (size_t)header->bin_count * header->bin_size);
    to = mempcpy(to, &header->cut, sizeof header->cut);
    to = mempcpy(to, header->steps, sizeof header->steps);
    TF_FOR_EACH (struct tf_path, path, state->stored.paths) {
        uint64_t totals[] = {path->calls, path->inclusive, path->exclusive};
        to = mempcpy(to, totals, sizeof totals);
    }
}

/* In a child, so that each entry point finds the recorder untouched. */
static const struct outcome *outcome_of(enum entry_point chosen)
{
    entry_point = chosen;
    outcome =
        mmap(NULL, scenario->budget, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    ck_assert_ptr_ne(outcome, MAP_FAILED);
    pid_t child = fork();
    if (child == 0) {
        play();
        _exit(0);
    }
    int status = -1;
    waitpid(child, &status, 0);
    ck_assert_int_eq(status, 0);
    return outcome;
}

START_TEST(all_entry_points_leave_the_same_image)
{
    scenario = &scenarios[_i];
    bool functions = scenario->class_ == TF_CLASS_FUNCTION;
    bool all_general = !functions && scenario->level == TF_DETAIL_BURST;
    const struct outcome *expected = outcome_of(GENERAL);
    ck_assert_uint_eq(expected->general_events, expected->events);
    ck_assert_uint_gt(expected->events, 100000);

    for (unsigned point = functions ? FAST_IN_C : WRAPPER;
         point <= (functions ? LAST_ENTRY_POINT : WRAPPER); point++) {
        const struct outcome *got = outcome_of(point);
        ck_assert_msg(memcmp(got->image, expected->image, scenario->budget - sizeof *got) == 0,
                      "entry point %u leaves another image", point);
        /* Otherwise it would have compared the general path with itself. */
        if (!all_general && !(point == WRAPPER && scenario->level == TF_DETAIL_BURST))
            ck_assert_uint_lt(got->general_events, got->events / 10);
    }
}
END_TEST

/* A second reading of the clock could put the call in a higher band, whose bin is full too. */
START_TEST(a_full_bin_is_refilled_without_another_reading)
{
    outcome = calloc(1, sizeof *outcome);
    start_recorder(1 << 20, "duration");
    uint64_t key = (uintptr_t)define_region("f", TF_CLASS_FUNCTION);
    for (int i = 0; i < 1000; i++) {
        tf_fake_ticks += 3;
        tf_hook_enter(key, 4096, TF_BY_FRAME);
        tf_fake_ticks += 3;
        ck_assert(tf_leave_fast(4096, 4096));
    }
}
END_TEST

Suite *make_suite(void)
{
    Suite *suite = suite_create("entry points");
    TCase *cases = tcase_create("entry points");
    tcase_set_timeout(cases, 120);
    tcase_add_loop_test(cases, all_entry_points_leave_the_same_image, 0,
                        sizeof scenarios / sizeof *scenarios);
    tcase_add_test(cases, a_full_bin_is_refilled_without_another_reading);
    suite_add_tcase(suite, cases);
    return suite;
}
