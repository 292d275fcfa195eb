#include "read/archive/faults.h"

#include <stdarg.h>
#include <stdio.h>

const char *tf_fault_name(enum tf_fault kind)
{
#define NAME(id, name, harmless) name,
    static const char *const names[] = {TF_FAULTS(NAME)};
    return names[kind];
}

void tf_faults_tolerate_harmless(struct tf_faults *faults)
{
#define TOLERATE(id, name, harmless) faults->tolerated[TF_FAULT_##id] = harmless;
    TF_FAULTS(TOLERATE)
}

bool tf_fault_count(struct tf_faults *faults, enum tf_fault kind)
{
    return faults->counts[kind]++ < (faults->listener ? faults->listener->most : 0);
}

void tf_fault_describe(const struct tf_faults *faults, enum tf_fault kind, const char *format, ...)
{
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    faults->listener->found(faults, kind, text);
}

uint64_t tf_fault_total(const struct tf_faults *faults)
{
    uint64_t total = 0;
    for (unsigned kind = 0; kind < TF_FAULT_N; kind++)
        total += faults->tolerated[kind] ? 0 : faults->counts[kind];
    return total;
}
