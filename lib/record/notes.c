#include "record/notes.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "buffer/tables.h"

#define LINE_SIZE 4608

/* One write, so that the lines of many ranks do not mix; and not through the program's stdio. */
static void print(const char *text)
{
    char line[LINE_SIZE + 16];
    int length = snprintf(line, sizeof line, "tracefit: %s\n", text);
    TF_SYSCALL(SYS_write, 2, line, length);
}

void tf_say(const char *format, ...)
{
    char text[LINE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    print(text);
}

unsigned tf_launcher_rank(void)
{
    static const char *const names[] = {"OMPI_COMM_WORLD_RANK", "PMIX_RANK", "PMI_RANK",
                                        "SLURM_PROCID"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++) {
        const char *value = getenv(names[i]);
        if (value)
            return (unsigned)strtoul(value, NULL, 10);
    }
    return 0;
}

/* False if the text is there already. */
static bool keep(struct tf_header *header, const char *text)
{
    TF_FOR_EACH (struct tf_note, note, header->notes)
        if (strcmp(note->text, text) == 0)
            return false;
    size_t size = strlen(text) + 1;
    struct tf_note *note = tf_table_alloc(sizeof *note + size, TF_NEED_VITAL);
    if (note) {
        memcpy(note->text, text, size);
        tf_table_publish(&header->notes, note, &note->next);
    } else {
        tf_count_limit(TF_LIMIT_TABLES, 1);
    }
    return true;
}

void tf_warn(const char *format, ...)
{
    char text[LINE_SIZE];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    struct tf_header *header = tf_image();
    if ((!header || keep(header, text)) && tf_launcher_rank() == 0)
        print(text);
}
