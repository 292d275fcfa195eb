/* The forms in which a user may write a function's name. */
#ifndef TF_SETTINGS_NAME_H
#define TF_SETTINGS_NAME_H

#include <stdbool.h>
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

/* C++ functions as Score-P names them, which is how its users' filters do.
 *
 * With GCC that is the declaration: "static Real_t& Domain::x(const Index_t&) [with T = int]". We
 * have the demangled symbol, "Domain::x(int const&)": no return type, no typedefs, and another
 * order of words. So such a pattern is taken apart, and what a symbol can confirm is compared. */
struct tf_signature {
    char *name;                /* a pattern for the function's qualified name, to be freed */
    struct tf_span parameters; /* within that memory; `text` is null if any will do */
    bool is_const, maybe_const;
    bool has_return_type; /* so its parameters may be named by typedefs */
    bool is_template;     /* it ends in "[with ...]" */
};

/* `pattern` has its backslashes. False if it is no signature, or without memory. */
bool tf_signature_parse(struct tf_signature *signature, const char *pattern);

/* A function's demangled name, taken apart. Its spans have no text if it has no parameter list. */
struct tf_demangled {
    struct tf_span name, parameters;
    bool is_const, has_return_type;
};

struct tf_demangled tf_demangled_of(const char *name);

/* Whether all but the name agrees. */
bool tf_signature_admits(const struct tf_signature *signature, const struct tf_demangled *function);

/* Copies "a<b>::f<c>" as "a::f" to `out`, and returns that length, which is at most `size`. */
size_t tf_without_template_arguments(struct tf_span name, char *out, size_t size);

#endif
