/* The forms in which a user may write a function's name. */
#ifndef TF_SETTINGS_NAME_H
#define TF_SETTINGS_NAME_H

#include <stddef.h>

#define TF_MAX_NAME_FORMS 4

/* A piece of a string: no zero need follow it. */
struct tf_span {
    const char *text;
    size_t length;
};

struct tf_name_forms {
    unsigned count;
    struct tf_span at[TF_MAX_NAME_FORMS];
};

/* The whole name comes first. A C++ signature such as "int n::f<int>(char) const" adds
 * "n::f<int>(char) const", "int n::f<int>" and "n::f<int>". Null or empty gives no form. */
struct tf_name_forms tf_name_forms(const char *name);

/* Only the text itself. */
struct tf_name_forms tf_name_whole(const char *text);

#endif
