#include "symbols/names.h"

#include <stdlib.h>
#include <string.h>

#include "symbols/demangle.h"

/* Identical code folding can give one address thousands. */
#define MAX_NAMES 256U

void tf_names_add_one(struct tf_name_list *list, const char *name, const char *mangled)
{
    for (size_t i = 0; i < list->count; i++)
        if (strcmp(list->at[i].mangled, mangled) == 0 && strcmp(list->at[i].name, name) == 0)
            return;
    struct tf_symbol_name *grown =
        list->count < MAX_NAMES ? reallocarray(list->at, list->count + 1, sizeof *grown) : NULL;
    if (!grown)
        return;
    list->at = grown;
    char *texts = malloc(strlen(name) + strlen(mangled) + 2);
    if (!texts)
        return;
    char *second = stpcpy(texts, name) + 1;
    stpcpy(second, mangled);
    list->at[list->count++] = (struct tf_symbol_name){texts, second};
}

/* Whether the symbol keeps its meaning with another digit there. */
static bool is_variant_digit(char *symbol, char *digit, const char *name)
{
    char own = *digit;
    *digit = own == '1' ? '2' : '1';
    char *other = tf_demangle(symbol, false);
    bool same = other && strcmp(other, name) == 0;
    *digit = own;
    free(other);
    return same;
}

/* The C++ ABI has C1 and C2 for a constructor, and D0, D1 and D2 for a destructor. GCC adds C4 and
 * D4. Which of them a program has depends on its compiler. The search runs backwards, since an
 * earlier match belongs to an enclosing function. */
static void add_variants(struct tf_name_list *list, char *symbol, const char *name)
{
    for (char *digit = symbol + strlen(symbol); --digit > symbol + 2;) {
        if (*digit < '0' || *digit > '4' || !strchr("CD", digit[-1]) ||
            !is_variant_digit(symbol, digit, name))
            continue;
        for (const char *other = digit[-1] == 'C' ? "124" : "0124"; *other; other++) {
            *digit = *other;
            tf_names_add_one(list, name, symbol);
        }
        return;
    }
}

static void add_start_of(struct tf_name_list *list, const char *symbol, size_t length, bool fortran)
{
    char *copy = strndup(symbol, length), *name = copy ? tf_demangle(copy, fortran) : NULL;
    if (copy)
        tf_names_add_one(list, name ? name : copy, copy);
    if (name && strncmp(copy, "_Z", 2) == 0 && !strchr(copy, '.'))
        add_variants(list, copy, name);
    free(name);
    free(copy);
}

void tf_names_add_symbol(struct tf_name_list *list, const char *symbol, bool fortran)
{
    size_t whole = strlen(symbol), original = strcspn(symbol, ".@");
    add_start_of(list, symbol, whole, fortran);
    /* The body of a parallel region is no call of the function around it. */
    if (original && original < whole && !strstr(symbol + original, "omp_") &&
        !strstr(symbol, ".resolver"))
        add_start_of(list, symbol, original, fortran);
}

void tf_names_clear(struct tf_name_list *list)
{
    for (size_t i = 0; i < list->count; i++)
        free((char *)list->at[i].name);
    free(list->at);
    *list = (struct tf_name_list){0};
}
