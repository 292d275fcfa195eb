/* Names and figures as text for people and for other programs. Names may hold any bytes. */
#ifndef TF_COMMON_TEXT_H
#define TF_COMMON_TEXT_H

#include <stdint.h>
#include <stdio.h>

/* A short text by value, so that several can be arguments of one printf: `tf_time(ns).text`. */
struct tf_phrase {
    char text[160];
};

__attribute__((format(printf, 1, 2))) struct tf_phrase tf_phrase(const char *format, ...);
struct tf_phrase tf_time(double ns);         /* "1.25 ms", "2 h 05 min" */
struct tf_phrase tf_exact_time(uint64_t ns); /* "21600.001250000s", as a flag takes it */
/* A point in time, with the digits that tell it from one `step` later: "1.25 ms", "36.012 s". */
struct tf_phrase tf_moment(double ns, double step);
struct tf_phrase tf_size(double bytes);    /* "3.5 MiB" */
struct tf_phrase tf_count(uint64_t count); /* "1,250,000" */
/* "1 rank", "2,048 ranks" */
struct tf_phrase tf_plural(uint64_t count, const char *noun);
/* `name` on one line, cut to about `width` bytes: first its parameters go, then template
 * arguments and outer scopes, and last its middle. */
struct tf_phrase tf_short_name(const char *name, size_t width);
/* Writes it so, or whole if `width` is SIZE_MAX. */
void tf_put_name(FILE *file, const char *name, size_t width);

/* Writes valid UTF-8 on one line. Control characters and stray bytes become \xNN; the characters
 * in `reserved` become '_'. */
void tf_put_line_text(FILE *file, const char *text, const char *reserved);
/* Writes a JSON string with its quotes. Stray bytes become the text \xNN. */
void tf_put_json_text(FILE *file, const char *text);

#endif
