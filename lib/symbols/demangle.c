#include "symbols/demangle.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "base/hash.h"

/* From the C++ runtime, whose header is not for C. */
char *__cxa_demangle(const char *symbol, char *buffer, size_t *length, int *status);

#define FORTRAN_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789_"

/* The C++ runtime refuses longer symbols, which template libraries make plenty of. */
#define MAX_DEMANGLED 1024U

/* The scopes that such a symbol starts with, and a hash to tell it from its siblings:
 * "Kokkos::Impl::ParallelFor... #5c1f09aa". */
static char *abridged_name(const char *symbol)
{
    const char *at = symbol + 2 + strspn(symbol + 2, "ZNLrVKRO");
    bool nested = memchr(symbol, 'N', (size_t)(at - symbol));
    char *name = malloc(2 * strlen(symbol)), *out = name, *digits_end;
    if (!name)
        return NULL;
    if (strncmp(at, "St", 2) == 0) {
        out = stpcpy(out, "std::");
        at += 2;
    }
    for (bool first = true; *at >= '1' && *at <= '9' && (first || nested); first = false) {
        size_t length = strtoul(at, &digits_end, 10);
        if (strnlen(digits_end, length) < length)
            break;
        out = stpcpy(mempcpy(out, digits_end, length), "::");
        at = digits_end + length;
    }
    if (out > name) {
        sprintf(out - 2, "... #%08x", tf_hash_text32(symbol));
        return name;
    }
    free(name);
    return NULL;
}

/* __module_MOD_procedure */
static char *gfortran_name(const char *symbol)
{
    const char *module = symbol + 2;
    const char *separator = strstr(module, "_MOD_");
    char *name;
    if (!separator || separator == module ||
        asprintf(&name, "%.*s::%s", (int)(separator - module), module, separator + 5) < 0)
        return NULL;
    return name;
}

/* _Q, then components that are each a capital and a name in lower case: M for a module, S a
 * submodule, F a host procedure, B a block and, last, P the procedure. The main program has no
 * name. */
static char *flang_name(const char *symbol)
{
    if (strcmp(symbol, "_QQmain") == 0)
        return strdup("MAIN");
    char *name = malloc(2 * strlen(symbol));
    if (!name)
        return NULL;
    char *out = name;
    for (const char *at = symbol + 2; *at && strchr("MSFBP", *at);) {
        char tag = *at++;
        size_t length = strspn(at, FORTRAN_LETTERS);
        if (tag == 'P') {
            memcpy(out, at, strlen(at) + 1);
            if (length)
                return name;
            break;
        }
        if (length && tag != 'B')
            out = stpcpy(mempcpy(out, at, length), "::");
        at += length;
    }
    free(name);
    return NULL;
}

/* "procedure_" if external, "procedure.3" if contained in another. */
bool tf_may_be_fortran(const char *symbol)
{
    size_t length = strspn(symbol, FORTRAN_LETTERS);
    if (length < 1 || symbol[0] == '_')
        return false;
    if (symbol[length] == '.')
        return symbol[length + 1 + strspn(symbol + length + 1, "0123456789")] == '\0';
    return symbol[length] == '\0' && symbol[length - 1] == '_';
}

char *tf_demangle(const char *symbol, bool fortran)
{
    if (strncmp(symbol, "_Z", 2) == 0) {
        int status;
        char *name = __cxa_demangle(symbol, NULL, NULL, &status);
        return name || strlen(symbol) <= MAX_DEMANGLED ? name : abridged_name(symbol);
    }
    if (strncmp(symbol, "_Q", 2) == 0)
        return flang_name(symbol);
    if (strncmp(symbol, "__", 2) == 0)
        return gfortran_name(symbol);
    if (strcmp(symbol, "MAIN__") == 0)
        return strdup("MAIN");
    if (fortran && tf_may_be_fortran(symbol)) {
        size_t length = strcspn(symbol, ".");
        return strndup(symbol, symbol[length] ? length : length - 1);
    }
    return NULL;
}

size_t tf_original_length(const char *symbol)
{
    static const char *const copies[] = {".isra.", ".constprop.", ".lto_priv."};
    const char *original_end = NULL;
    for (const char *at = symbol; *at;) {
        size_t suffix = 0;
        for (size_t i = 0; at > symbol && i < sizeof copies / sizeof *copies; i++)
            if (strncmp(at, copies[i], strlen(copies[i])) == 0)
                suffix = strlen(copies[i]) + strspn(at + strlen(copies[i]), "0123456789");
        original_end = suffix ? original_end ?: at : NULL;
        at = suffix ? at + suffix : strchrnul(at + 1, '.');
    }
    return original_end ? (size_t)(original_end - symbol) : strlen(symbol);
}
