#include "runtime/job.h"

#include <stdio.h>
#include <string.h>

#include "base/assert.h"
#include "buffer/tables.h"
#include "loader/scan.h"
#include "monitor/series/baseline.h"
#include "output/directory.h"
#include "process/warnings.h"
#include "record/core/steps.h"

void tf_job_lead(struct tf_job_identity *job)
{
    int error = tf_output_claim();
    if (error)
        tf_warn("cannot make %s: %s", tf_output_path(), strerror(error));
    job->id = tf_image()->job;
    snprintf(job->output, sizeof job->output, "%s", tf_output_path());
}

void tf_job_join(const struct tf_job_identity *job, uint32_t rank, uint32_t ranks)
{
    struct tf_header *header = tf_image();
    TF_ASSERT(rank < ranks);
    header->job = job->id;
    header->rank = rank;
    TF_STORE(header->ranks, ranks);
    tf_baseline_take();
    tf_steps_start();
    tf_output_share(job->output);
    tf_modules_scan();
}

static bool refused;

void tf_job_refuse(const char *warning)
{
    refused = true;
    tf_warn("%s", warning);
}

bool tf_job_was_refused(void)
{
    return refused;
}
