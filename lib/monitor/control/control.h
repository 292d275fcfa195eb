/* Selective tracing and live control, as the rest of the library sees them. */
#ifndef TF_MONITOR_CONTROL_CONTROL_H
#define TF_MONITOR_CONTROL_CONTROL_H

#include "process/module.h"
#include "settings/settings.h"

/* Reads the config file's rules, before anything is recorded. False with one line in `error`. */
bool tf_control_load(const struct tf_settings *settings, char *error, size_t error_size);

/* The three steps of a subsystem. */
bool tf_control_start(const struct tf_settings *settings);
uint64_t tf_control_task(void);
void tf_control_finish(void);

/* Matches the functions of an instrumented module against the rules, before any is patched. */
void tf_control_add_module(void);

#endif
