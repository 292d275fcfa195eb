/* Source files and lines from DWARF, in memory that does not grow with the program's size.
 * Lookups are fastest by rising address, which reads each compilation unit once. */
#ifndef TF_SYMBOLS_LINES_H
#define TF_SYMBOLS_LINES_H

#include <libelf.h>
#include <stdint.h>

struct tf_lines;

struct tf_source {
    const char *file; /* "" if unknown; lasts until tf_lines_close */
    uint32_t line;
};

/* A line of one of the functions that were inlined into each other at an address. */
struct tf_source_frame {
    const char *function; /* null in the outermost; lasts until tf_lines_close */
    uint32_t defined;     /* the line at which an inlined one begins, or 0 */
    struct tf_source source;
};

#define TF_MAX_SOURCE_FRAMES 64U

/* Returns null if `elf` has no debug information. The other functions accept that. */
struct tf_lines *tf_lines_open(Elf *elf);
void tf_lines_close(struct tf_lines *lines);

/* The name that the source gives the function at `address`, or null. */
const char *tf_lines_function_name(struct tf_lines *lines, uint64_t address);

/* The last line with code of the function at `address`, or 0. `definition` is what
 * tf_lines_definition gave for it. */
uint32_t tf_lines_last(struct tf_lines *lines, uint64_t address, struct tf_source definition);

/* Where the function that starts at `address` is defined. */
struct tf_source tf_lines_definition(struct tf_lines *lines, uint64_t address);
struct tf_source tf_lines_statement(struct tf_lines *lines, uint64_t address);

/* Of the lines that share a function's first address, the first. For the body of an OpenMP
 * construct, which has no definition, that is the directive. */
struct tf_source tf_lines_entry(struct tf_lines *lines, uint64_t address);

/* From the outermost function to the statement at `address`; returns how many. Unlike the others,
 * this keeps an index of all that is inlined into the latest function. */
unsigned tf_lines_frames(struct tf_lines *lines, uint64_t address,
                         struct tf_source_frame frames[TF_MAX_SOURCE_FRAMES]);

#endif
