/* Calls that no interception sees, and steps that tell in the trace which message is which. */
#ifndef TESTS_MPI_BYPASS_H
#define TESTS_MPI_BYPASS_H

#include <dlfcn.h>
#include <tracefit.h>
#include <unistd.h>

#include "program.h"

static inline void *in_library(const char *symbol)
{
    static const char *const names[] = {"libmpi.so.40", "libmpich.so.12", "libmpi.so.12"};
    static void *library;
    for (size_t i = 0; !library && i < sizeof names / sizeof *names; i++)
        library = dlopen(names[i], RTLD_LAZY | RTLD_NOLOAD);
    EXPECT(library != NULL);
    return dlsym(library, symbol);
}

/* CALL(Send, hidden)(...) is MPI_Send(...), through a handle on the library if `hidden`. */
#define CALL(name, hidden)                                                                         \
    ((hidden) ? (__typeof__(&MPI_##name))in_library("PMPI_" #name) : MPI_##name)

/* Step 0x12a is the region "a" in "2" in "1". A message's payload is the step that sends it. */
static const char *const digits[] = {"0", "1", "2", "3", "4", "5", "6", "7",
                                     "8", "9", "a", "b", "c", "d", "e", "f"};
static int step;

static inline void begin_step(void)
{
    for (int shift = 8; shift >= 0; shift -= 4)
        tracefit_begin(digits[step >> shift & 15]);
}

static inline void end_step(void)
{
    for (int shift = 0; shift <= 8; shift += 4)
        tracefit_end(digits[step >> shift & 15]);
    step++;
}

#define STEP(code)                                                                                 \
    do {                                                                                           \
        begin_step();                                                                              \
        code;                                                                                      \
        end_step();                                                                                \
    } while (0)

/* With $ABORT, rank 0 ends the job once all have done their work. */
static inline void abort_if_asked(void)
{
    if (!getenv("ABORT"))
        return;
    for (int i = 0; i < 3; i++) {
        CALL(Barrier, 1)(WORLD);
        usleep(1000);
        MPI_Comm_size(WORLD, &ranks);
    }
    if (rank == 0)
        MPI_Abort(WORLD, 7);
    MPI_Recv(NULL, 0, MPI_INT, 0, 99, WORLD, MPI_STATUS_IGNORE);
}

#endif
