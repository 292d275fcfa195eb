/* Turns the text of one setting into its value. */
#ifndef TF_SETTINGS_VALUE_H
#define TF_SETTINGS_VALUE_H

#include "settings/table.h"

/* False if `text` is not what the setting allows. */
bool tf_setting_parse(const struct tf_setting *setting, const char *text,
                      struct tf_settings *settings);

/* The name of a detail level, without blanks around it. */
bool tf_parse_level(const char *text, enum tf_detail *level);

#endif
