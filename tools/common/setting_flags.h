/* Settings as the tool sees them: each has a flag, and all are checked before anything starts. */
#ifndef TF_COMMON_SETTING_FLAGS_H
#define TF_COMMON_SETTING_FLAGS_H

#include "common/arguments.h"
#include "common/memory.h"
#include "settings/load.h"

#define TF_FLAG_SIZE 40

/* --buffer-size */
const char *tf_flag_name(const struct tf_setting *setting, char name[TF_FLAG_SIZE]);

/* What stands for the value in a synopsis, such as SIZE. Empty for a switch. */
const char *tf_flag_placeholder(const struct tf_setting *setting);

/* What a flag of a setting works on. */
struct tf_setting_flag {
    const struct tf_setting *setting;
    char name[TF_FLAG_SIZE], negation[TF_FLAG_SIZE + 3];
    bool given;
};

/* The flags of a command that takes settings. */
struct tf_setting_flags {
    struct tf_setting_flag settings[TF_SETTING_N];
    TF_ARRAY(struct tf_flag) list; /* for arguments.h; free `at` */
};

/* Lists the command's `own` flags, and one for each setting. Such a flag sets the setting's
 * variable, so that it beats the environment and the traced program sees it. */
void tf_setting_flags_init(struct tf_setting_flags *flags, const struct tf_flag *own);

/* Loads the settings and the files that they name. False after a message. */
bool tf_flags_check(struct tf_settings *settings, struct tf_origin origins[TF_SETTING_N],
                    bool warn_of_unknown);

#endif
