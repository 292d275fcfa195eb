/* Reads the settings from their defaults, the config file and the environment. */
#ifndef TF_SETTINGS_LOAD_H
#define TF_SETTINGS_LOAD_H

#include "settings/table.h"

/* The environment beats the config file's [settings], which beat the defaults. That file is
 * `config`, or TRACEFIT_CONFIG if that is null. Unknown names go to `warn`, unless it is null. A
 * bad value gives false, and one line in `error`. */
bool tf_settings_load(struct tf_settings *settings, const char *config,
                      void (*warn)(const char *text), char *error, size_t error_size);

enum tf_origin_kind { TF_ORIGIN_DEFAULT, TF_ORIGIN_CONFIG, TF_ORIGIN_ENVIRONMENT };

struct tf_origin {
    enum tf_origin_kind kind;
    unsigned line;  /* in the config file */
    char text[512]; /* the value as written; a longer one is cut off */
};

/* As tf_settings_load, and says where each value came from, in the order of the table. */
bool tf_settings_load_origins(struct tf_settings *settings, struct tf_origin origins[TF_SETTING_N],
                              void (*warn)(const char *text), struct tf_error error);

#endif
