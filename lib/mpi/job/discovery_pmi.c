/* Rank discovery under MPICH. It speaks the PMI 1 wire protocol on the descriptor that MPICH uses,
 * at times when MPICH does not. Hydra lets a process say "init" twice; other launchers may not.
 *
 * No library does this for us: libmpich does not export its PMI client, and a second client would
 * have to match the launcher and share that descriptor all the same. */
#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>

#include "mpi/job/discovery.h"
#include "mpi/library/library.h"

#define LINE_SIZE 1024

/* Later ones may no longer hold a barrier of the launcher in MPI_Init. */
#define LATEST_KNOWN_MPICH 5

static int launcher = -1;
static char store[256];
static bool announced;

/* One line out and one back. False if that reports an error. */
__attribute__((format(printf, 2, 3))) static bool ask(char line[LINE_SIZE], const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    ssize_t size = vsnprintf(line, LINE_SIZE, format, arguments), done;
    va_end(arguments);
    while ((done = send(launcher, line, (size_t)size, MSG_NOSIGNAL)) < 0 && errno == EINTR)
        continue;
    if (done != size)
        return false;
    for (size = 0; !size || line[size - 1] != '\n'; size += done < 0 ? 0 : done) {
        done = recv(launcher, line + size, LINE_SIZE - 1 - (size_t)size, 0);
        if (done == 0 || (done < 0 && errno != EINTR))
            return false;
    }
    line[size] = '\0';
    const char *code = strstr(line, " rc=");
    return !code || code[strlen(" rc=")] == '0';
}

static bool is_known_mpich(void)
{
    static const char prefix[] = "MPICH Version:";
    static char version[MPI_MAX_LIBRARY_VERSION_STRING];
    int length;
    return PMPI(Get_library_version)(version, &length) == MPI_SUCCESS &&
           strncmp(version, prefix, strlen(prefix)) == 0 &&
           strtol(version + strlen(prefix), NULL, 10) <= LATEST_KNOWN_MPICH;
}

void tf_mpi_discovery_announce(void)
{
    const char *descriptor = getenv("PMI_FD"), *rank = getenv("PMI_RANK");
    bool under_hydra = descriptor && rank && getenv("MPI_LOCALNRANKS");
    if (launcher >= 0 || !under_hydra || !is_known_mpich())
        return;
    launcher = (int)strtol(descriptor, NULL, 10);
    char line[LINE_SIZE];
    const char *name;
    announced = ask(line, "cmd=init pmi_version=1 pmi_subversion=1\n") &&
                ask(line, "cmd=get_my_kvsname\n") && (name = strstr(line, " kvsname=")) &&
                sscanf(name, " kvsname=%255s", store) == 1 &&
                ask(line, "cmd=put kvsname=%s key=tracefit-%.16s value=1\n", store, rank);
}

bool tf_mpi_discovery_works(void)
{
    return announced;
}

bool tf_mpi_rank_has_layer(int rank)
{
    char line[LINE_SIZE];
    return ask(line, "cmd=get kvsname=%s key=tracefit-%d\n", store, rank);
}
