#include "process/launcher.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

/* The connection to a launcher that speaks PMI, or -1. A rank's children inherit it, and their
 * failure is not the job's. */
static int pmi_socket(void)
{
    const char *text = getenv("PMI_FD");
    int launcher = text ? (int)strtol(text, NULL, 10) : -1;
    struct ucred peer;
    socklen_t size = sizeof peer;
    return launcher >= 0 && getsockopt(launcher, SOL_SOCKET, SO_PEERCRED, &peer, &size) == 0 &&
                   peer.pid == getppid()
               ? launcher
               : -1;
}

/* Open MPI's mpirun ends the job when a rank fails, but a script around the rank may hide that: the
 * process that mpirun started leads its group. A launcher that speaks PMI ends it when told to. */
bool tf_launcher_ends_job(void)
{
    return (getenv("OMPI_COMM_WORLD_RANK") && getpgrp() == getpid()) || pmi_socket() >= 0;
}

/* The value of the first of these variables that is set, or 0. */
static unsigned first_number(const char *const *names)
{
    const char *value = NULL;
    while (*names && !value)
        value = getenv(*names++);
    return value ? (unsigned)strtoul(value, NULL, 10) : 0;
}

unsigned tf_launcher_rank(void)
{
    return first_number(
        (const char *[]){"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK", "SLURM_PROCID", NULL});
}

bool tf_launcher_has_other_ranks(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_SIZE", "PMI_SIZE", "SLURM_STEP_NUM_TASKS",
                                        NULL};
    return first_number(names) > 1;
}

static void abort_by_pmi(int status)
{
    static const char greeting[] = "cmd=init pmi_version=1 pmi_subversion=1\n";
    int launcher = pmi_socket();
    char line[256];
    if (launcher < 0 || send(launcher, greeting, sizeof greeting - 1, MSG_NOSIGNAL) < 0 ||
        recv(launcher, line, sizeof line, 0) <= 0)
        return;
    int size = snprintf(line, sizeof line, "cmd=abort exitcode=%d\n", status);
    send(launcher, line, (size_t)size, MSG_NOSIGNAL);
}

/* For a task of srun. Its libpmix may lie where we do not find it. */
static void abort_by_pmix(int status)
{
    const char *task = getenv("SLURM_TASK_PID");
    bool is_task = task && strtol(task, NULL, 10) == getpid() && getenv("PMIX_NAMESPACE");
    void *pmix = is_task ? dlopen("libpmix.so.2", RTLD_LAZY) : NULL;
    int (*start)(void *, void *, size_t) = pmix ? dlsym(pmix, "PMIx_Init") : NULL;
    int (*end_job)(int, const char *, void *, size_t) = pmix ? dlsym(pmix, "PMIx_Abort") : NULL;
    if (start && end_job && start(NULL, NULL, 0) == 0)
        end_job(status, "tracefit cannot start", NULL, 0);
}

void tf_launcher_abort(int status)
{
    abort_by_pmi(status);
    abort_by_pmix(status);
}
