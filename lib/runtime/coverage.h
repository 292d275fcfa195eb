/* Coverage warnings: says why a trace is empty, or which code ran where no hook could see it. */
#ifndef TF_RUNTIME_COVERAGE_H
#define TF_RUNTIME_COVERAGE_H

/* For a process that ends now and has recorded nothing. Async-signal-safe. */
void tf_coverage_explain_empty(void);

/* At the normal end, since libraries may be opened at any time. It calls the dynamic linker. */
void tf_coverage_warn(void);

#endif
