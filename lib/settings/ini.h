/* The lines of a config file: sections, and keys with values.
 *
 * inih would not do: it cuts section names off at 50 bytes and ends them at the first ']', and
 * here they hold C++ names. */
#ifndef TF_SETTINGS_INI_H
#define TF_SETTINGS_INI_H

#include "settings/text.h"

#define TF_CONFIG_FORMAT 1

enum tf_ini_section { TF_INI_TOP, TF_INI_SETTINGS, TF_INI_REGION };

/* Set `rest`, `file` and `error`, and leave the others zero. The strings point into the text,
 * which is cut up on the way. */
struct tf_ini {
    char *rest;
    const char *file;
    struct tf_error error;

    bool failed;
    unsigned line;
    enum tf_ini_section section;
    char *region; /* what follows "region" in the section header */
    char *key;    /* null at a section header */
    char *value;  /* without a comment; quotes are left on */
};

/* Moves to the next section header or key. False at the end, and after an error, which sets
 * `failed`. */
bool tf_ini_next(struct tf_ini *ini);

/* Takes off the quotes around a whole value, in place. */
char *tf_ini_unquote(char *value);

#endif
