#include "hooks/metric/file_calls.h"

#include <string.h>

#include "base/dynamic.h"
#include "settings/text.h"

// clang-format off
#define C(name) {#name, #name}
static const struct {
    const char *symbol, *name;
} known[] = {
    C(read), C(write), C(pread), C(pwrite), C(readv), C(writev), C(preadv), C(pwritev), C(open),
    C(openat), C(close), C(lseek), C(fsync), C(fdatasync), C(ftruncate), C(stat), C(rename),
    C(unlink), C(fopen), C(fclose), C(fflush), C(fseek), C(fread), C(fwrite), C(fgets), C(fputs),
    C(fgetc), C(fputc), C(getc), C(putc), C(puts), C(getdelim), C(printf), C(fprintf),
    {"__printf_chk", "printf"}, {"__fprintf_chk", "fprintf"}, {"__fread_chk", "fread"},
    C(fscanf), {"__isoc99_fscanf", "fscanf"}, {"__isoc23_fscanf", "fscanf"},
    {"_ZNSo5writeEPKcl", "ostream::write"}, {"_ZNSo5flushEv", "ostream::flush"},
    {"_ZNSo9_M_insertIdEERSoT_", "ostream <<"}, {"_ZNSo9_M_insertIlEERSoT_", "ostream <<"},
    {"_ZNSi4readEPcl", "istream::read"}, {"_ZNSi10_M_extractIdEERSiRT_", "istream >>"},
    {"_gfortran_st_open", "open"}, {"_gfortran_st_close", "close"},
    {"_gfortran_st_read", "read"}, {"_gfortran_st_read_done", "read"},
    {"_gfortran_st_write", "write"}, {"_gfortran_st_write_done", "write"},
    {"_gfortran_transfer_array", "read or write"}, {"_gfortran_transfer_real", "read or write"},
    {"_gfortran_transfer_integer", "read or write"},
};
// clang-format on

#define KNOWN_N (sizeof known / sizeof *known)

static uintptr_t addresses[KNOWN_N];

/* Before glibc 2.34, libpthread has its own read and write, and comes first. */
static bool look_in(const struct tf_dynamic *object, void *unused)
{
    (void)unused;
    const char *file = basename(object->info.dlpi_name);
    if (tf_starts_with(file, "libc.") || tf_starts_with(file, "libpthread.") ||
        tf_starts_with(file, "libstdc++.") || tf_starts_with(file, "libgfortran."))
        for (size_t i = 0; i < KNOWN_N; i++)
            addresses[i] = addresses[i] ?: tf_dynamic_address(object, known[i].symbol);
    return false;
}

void tf_file_calls_find(void)
{
    tf_each_dynamic(look_in, NULL);
}

const char *tf_file_call_at(uintptr_t function)
{
    for (size_t i = 0; function && i < KNOWN_N; i++)
        if (addresses[i] == function)
            return known[i].name;
    return NULL;
}
