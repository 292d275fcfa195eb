/* Loads the settings and tells where each came from. For the tool; the library needs only
 * settings.h. */
#ifndef TF_SETTINGS_ORIGIN_H
#define TF_SETTINGS_ORIGIN_H

#include "settings/table.h"

enum tf_origin_kind { TF_ORIGIN_DEFAULT, TF_ORIGIN_CONFIG, TF_ORIGIN_ENVIRONMENT };

struct tf_origin {
    enum tf_origin_kind kind;
    unsigned line;  /* in the config file */
    char text[128]; /* the value as written; a longer one is cut off */
};

/* As tf_settings_load. `origins` is in the order of the table. */
bool tf_settings_load_origins(struct tf_settings *settings, struct tf_origin origins[TF_SETTING_N],
                              void (*warn)(const char *text), struct tf_error error);

#endif
