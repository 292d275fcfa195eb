/* The dynamic symbols and relocations of the objects that are loaded. It reads them in place, so it
 * runs no constructor and leaves dlerror alone. Each MPI wrapper library links a copy. */
#ifndef TF_BASE_DYNAMIC_H
#define TF_BASE_DYNAMIC_H

#include "base/segment.h"

/* It is valid for as long as the object stays loaded. */
struct tf_dynamic {
    struct dl_phdr_info info;
    const ElfW(Dyn) * dynamic;
    ElfW(Sym) * symbols;
    const char *strings;
    const uint32_t *gnu_hash, *hash;
};

struct tf_dynamic tf_dynamic_of(const struct dl_phdr_info *info);

/* The address in an entry of the dynamic section, or null. */
void *tf_dynamic_table(const struct tf_dynamic *object, int64_t tag);

/* In the order of loading, until `visit` returns true. `visit` may not call dlopen or dlsym. */
bool tf_each_dynamic(bool (*visit)(const struct tf_dynamic *object, void *context), void *context);

bool tf_dynamic_at(uintptr_t address, struct tf_dynamic *found);

/* The first object, other than `but` unless that is null, that defines `name`. */
bool tf_dynamic_defining(const char *name, const struct tf_dynamic *but, struct tf_dynamic *found);

/* The definition, in any version; or null. */
ElfW(Sym) * tf_dynamic_symbol(const struct tf_dynamic *object, const char *name);

static inline uintptr_t tf_dynamic_address(const struct tf_dynamic *object, const char *name)
{
    const ElfW(Sym) *symbol = tf_dynamic_symbol(object, name);
    return symbol ? object->info.dlpi_addr + symbol->st_value : 0;
}

static inline bool tf_dynamic_is(const struct tf_dynamic *one, const struct tf_dynamic *other)
{
    return one->info.dlpi_phdr == other->info.dlpi_phdr;
}

static inline bool tf_dynamic_holds(const struct tf_dynamic *object, uintptr_t address)
{
    return tf_object_holds(&object->info, address);
}

/* Whether it has a DT_NEEDED entry whose file name begins with `prefix`. */
bool tf_dynamic_needs(const struct tf_dynamic *object, const char *prefix);

/* A word that the loader fills with the address of a symbol. */
struct tf_import {
    const struct tf_dynamic *object;
    const char *name;
    uintptr_t *slot; /* until a lazy one is bound, it points into `object` */
    bool is_weak;
    bool is_call;  /* of the PLT */
    size_t symbol; /* its index */
    size_t type;   /* of the relocation */
};

/* Until `visit` returns true. Symbols that the object defines itself count only `with_own`. */
bool tf_each_reference(const struct tf_dynamic *object, bool with_own,
                       bool (*visit)(const struct tf_import *import, void *context), void *context);

static inline bool tf_each_import(const struct tf_dynamic *object,
                                  bool (*visit)(const struct tf_import *, void *), void *context)
{
    return tf_each_reference(object, false, visit, context);
}

/* The version that the object asks for, or null. */
const char *tf_import_version(const struct tf_import *import);

/* Changes a slot or a symbol, even in a read-only page; or does nothing if mprotect is refused. An
 * aligned word is stored atomically. */
void tf_dynamic_write(const struct tf_dynamic *object, void *place, const void *data, size_t size);

#endif
