/* What the MPI wrappers tell the runtime: which job this process belongs to. */
#ifndef TF_RUNTIME_JOB_H
#define TF_RUNTIME_JOB_H

#include "arch/compiler.h"
#include "settings/settings.h"

struct tf_job_identity {
    uint64_t id;
    char output[TF_PATH_SIZE];
};

/* On the first rank that records: claims the output directory, and fills in `job` for all ranks. */
TF_EXPORT void tf_job_lead(struct tf_job_identity *job);

/* On every rank. The trace is then written by tf_finish with a transport, not at exit. */
TF_EXPORT void tf_job_join(const struct tf_job_identity *job, uint32_t rank, uint32_t ranks);

/* For a process that cannot join its job: gives the warning that says why. */
TF_EXPORT void tf_job_refuse(const char *warning);
bool tf_job_was_refused(void);

#endif
