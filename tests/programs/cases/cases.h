/* A test program is a list of cases, and its argument picks one. */
#ifndef CASES_H
#define CASES_H

#ifndef _GNU_SOURCE
#define _GNU_SOURCE
#endif
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define TRACED __attribute__((noinline))
#ifdef __clang__
#define UNTRACED __attribute__((noinline, no_instrument_function, xray_never_instrument))
#else
#define UNTRACED __attribute__((noinline, no_instrument_function))
#endif

/* A function that does nothing, but is called. */
#define LEAF(name)                                                                                 \
    TRACED void name(void)                                                                         \
    {                                                                                              \
        __asm__ volatile("" ::: "memory");                                                         \
    }

#define CHECK(condition)                                                                           \
    ((condition) ? (void)0 : (printf("line %d: %s\n", __LINE__, #condition), exit(99)))

struct test_case {
    const char *name;
    void (*run)(void);
};

/* The case `name` is the function case_name. */
#define CASE(name)                                                                                 \
    TRACED void case_##name(void);                                                                 \
    __attribute__((used, retain, section("cases"))) static const struct test_case entry_##name = { \
        #name, case_##name};                                                                       \
    void case_##name(void)

extern const struct test_case __start_cases[], __stop_cases[];

static char **arguments __attribute__((unused)); /* those after the case's name */

UNTRACED __attribute__((unused)) static void in_thread(void *(*function)(void *))
{
    pthread_t thread;
    CHECK(pthread_create(&thread, NULL, function, NULL) == 0 && pthread_join(thread, NULL) == 0);
}

UNTRACED __attribute__((unused)) static void on(int number, void (*handler)(int), unsigned flags)
{
    struct sigaction action;
    memset(&action, 0, sizeof action);
    action.sa_handler = handler;
    action.sa_flags = (int)flags;
    CHECK(sigaction(number, &action, NULL) == 0);
}

/* Unbuffered and signal-safe. */
UNTRACED __attribute__((unused)) static void say(const char *line)
{
    if (write(STDOUT_FILENO, line, strlen(line)) < 0)
        _exit(99);
}

UNTRACED int main(int argc, char **argv)
{
    for (const struct test_case *entry = __start_cases; argc > 1 && entry < __stop_cases; entry++) {
        if (strcmp(entry->name, argv[1]) == 0) {
            arguments = argv + 2;
            entry->run();
            return 0;
        }
    }
    return 98;
}

#endif
