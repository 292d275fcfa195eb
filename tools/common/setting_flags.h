/* Settings as the tool sees them: each has a flag, and all are checked before anything starts. */
#ifndef TF_COMMON_SETTING_FLAGS_H
#define TF_COMMON_SETTING_FLAGS_H

#include "settings/load.h"

#define TF_FLAG_SIZE 40

/* --buffer-size */
const char *tf_flag_name(const struct tf_setting *setting, char name[TF_FLAG_SIZE]);

/* What stands for the value in a synopsis, such as SIZE. Empty for a switch. */
const char *tf_flag_placeholder(const struct tf_setting *setting);

/* Takes the setting's flag at `**cursor`, and sets its variable, so that it beats the environment
 * and the traced program sees it. Returns null after a message if flag or value is wrong. */
const struct tf_setting *tf_flag_take(char ***cursor);

/* Loads the settings and the files that they name. False after a message. */
bool tf_flags_check(struct tf_settings *settings, struct tf_origin origins[TF_SETTING_N],
                    bool warn_of_unknown);

#endif
