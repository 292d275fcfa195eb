/* Numbers with units. Letter case and blanks around the number and the unit do not matter. Each
 * parser takes the whole text or returns false. */
#ifndef TF_SETTINGS_UNITS_H
#define TF_SETTINGS_UNITS_H

#include <stdbool.h>
#include <stdint.h>

/* Reads a number without a sign, such as 12, 1.5 or 2e9. Returns what follows it, or null. */
const char *tf_scan_number(const char *text, long double *number);

/* 65536, 64M, 64 MiB, 64mb, 1.5G: powers of 1024. */
bool tf_parse_size(const char *text, uint64_t *bytes);

/* 10us, 10 µs, 1.5ms, 2s, 5min, 6h. Only 0 needs no unit. */
bool tf_parse_time(const char *text, uint64_t *ns);

/* A whole number: 100000 or 1e5. */
bool tf_parse_count(const char *text, uint64_t *count);

/* 2% gives 0.02. The sign is required, since 0.5 could mean either. */
bool tf_parse_share(const char *text, double *share);

/* yes, on, true, 1; no, off, false, 0. */
bool tf_parse_switch(const char *text, bool *on);

#endif
