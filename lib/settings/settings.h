/* The value of every setting. load.h fills them in. */
#ifndef TF_SETTINGS_SETTINGS_H
#define TF_SETTINGS_SETTINGS_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#include "image/policy.h"

#define TF_PATH_SIZE 4096

#define TF_AUTO_TIME UINT64_MAX

/* Of TRACEFIT_OVERHEAD, what TRACEFIT_SAMPLE_PERIOD=auto spends on samples. */
#define TF_SAMPLING_SHARE 0.25

enum tf_clock_choice { TF_CLOCK_CHOICE_AUTO, TF_CLOCK_CHOICE_MONOTONIC };

/* The types that a hook's setting can have. */
typedef uint64_t TF_FIELD_SIZE, TF_FIELD_TIME, TF_FIELD_COUNT;
typedef double TF_FIELD_SHARE;
typedef bool TF_FIELD_SWITCH;
typedef char TF_FIELD_FILE[TF_PATH_SIZE], TF_FIELD_DIRECTORY[TF_PATH_SIZE];
typedef enum tf_detail TF_FIELD_LEVEL;

/* A path that is unset is empty. A time that is off or unset is 0. */
struct tf_settings {
    uint64_t buffer_size;
    uint64_t bin_size;  /* 0: chosen from the budget */
    double table_share; /* of the budget, up to 0.75; 0: chosen from the budget */
    struct tf_policy policy;
    char policy_text[128];
    bool own_resolution;
    char output[TF_PATH_SIZE];
    double overhead; /* 0.02 for 2 %; 0 never throttles */
    uint64_t throttle_calls;
    uint64_t throttle_below_ns;
    char filter[TF_PATH_SIZE];
    char persist[TF_PATH_SIZE];
    enum tf_detail level;
    uint64_t burst_threshold_ns;
    char config[TF_PATH_SIZE];
    int reload_signal; /* 0: none */
    bool control;
    uint64_t hang_timeout_ns; /* 0: none */
    enum tf_clock_choice clock;
    bool quiet;
#define TF_SETTING(name, type, field, ...) TF_FIELD_##type field;
#include "registry.def"
};

#endif
