/* The part of XRay's runtime that the baselines use. Its own header for logging is C++ only. */
#ifndef TF_BENCH_XRAY_API_H
#define TF_BENCH_XRAY_API_H

#include <stdint.h>

#define XRAY_ENTRY 0
#define XRAY_LOG_INITIALIZED 2

int __xray_set_handler(void (*handler)(int32_t function, int kind));
int __xray_patch(void);
int __xray_unpatch(void);
int __xray_log_select_mode(const char *mode);
int __xray_log_init_mode(const char *mode, const char *options);
int __xray_log_finalize(void);
int __xray_log_flushLog(void);

#endif
