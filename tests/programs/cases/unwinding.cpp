/* Exceptions, the forced unwinding of threads, and code that runs outside main. */
#include "cases.h"

extern "C" {
LEAF(work)
LEAF(never)

/* Its frame reaches below those of the skipped calls. */
TRACED void large()
{
    char padding[4096];
    __asm__ volatile("" : : "r"(padding) : "memory");
    say("large\n");
}

struct guard {
    __attribute__((always_inline, no_instrument_function)) ~guard()
    {
        large();
    }
};

static void (*finally)();

UNTRACED static void throw_number()
{
    throw 42;
}

TRACED void descend(int depth)
{
    if (depth)
        descend(depth - 1);
    else
        finally();
    never();
}

TRACED void guarded()
{
    guard scope;
    descend(1);
}

TRACED void rethrow()
{
    try {
        guarded();
    } catch (int) {
        large();
        throw;
    }
}

CASE(exception)
{
    finally = throw_number;
    try {
        rethrow();
    } catch (int number) {
        CHECK(number == 42);
    }
    large();
}

CASE(many_exceptions)
{
    finally = throw_number;
    for (int i = 0; i < 200; i++) {
        try {
            descend(100);
        } catch (int) {
            work();
        }
    }
}

UNTRACED static void end_thread()
{
    pthread_exit(nullptr);
}

UNTRACED static void cancel_thread()
{
    pthread_cancel(pthread_self());
    pause();
}

TRACED void destroy_key(void *)
{
    large();
}

TRACED void *worker(void *unused)
{
    pthread_key_t key;
    pthread_key_create(&key, destroy_key);
    pthread_setspecific(key, &key);
    guarded();
    return unused;
}

CASE(pthread_exit)
{
    finally = end_thread;
    in_thread(worker);
}

CASE(cancel)
{
    finally = cancel_thread;
    in_thread(worker);
}

LEAF(construct)
LEAF(destruct)
LEAF(first_of_all)
LEAF(last_of_all)

static const bool with_statics = getenv("WITH_STATICS");

static struct outside_main {
    UNTRACED outside_main() noexcept
    {
        if (with_statics)
            construct();
    }
    UNTRACED ~outside_main()
    {
        if (with_statics)
            destruct();
    }
} object;

UNTRACED __attribute__((constructor(101))) static void begin()
{
    if (getenv("WITH_STATICS"))
        first_of_all();
}

UNTRACED __attribute__((destructor(101))) static void end()
{
    if (with_statics)
        last_of_all();
}

CASE(statics)
{
    work();
}
}
