executable('synthetic_job', 'synthetic_job.c', dependencies: otf2_dep)
