#include "commands/ctl/show.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "common/command.h"
#include "common/memory.h"
#include "common/text.h"
#include "symbols/symbols.h"

#define LABEL "%-12s"
#define BUILD_ID_SIZE 20

static void put(const char *text)
{
    tf_put_line_text(stdout, text, "");
}

static void show_level(const struct tf_reply *reply)
{
    static const char *const hooks[] = {"functions", "mpi", "openmp"};
    printf(LABEL "%s", "level", tf_reply_text(reply, "level"));
    for (size_t i = 0; i < sizeof hooks / sizeof *hooks; i++)
        if (strcmp(tf_reply_text(reply, hooks[i]), "full") != 0)
            printf(", %s at most %s", hooks[i], tf_reply_text(reply, hooks[i]));
    if (tf_reply_number(reply, "pcontrol"))
        printf(", switched off by MPI_Pcontrol");
    puts(tf_reply_number(reply, "unpatched") ? " (functions are unpatched)" : "");
}

static void show_buffer(const struct tf_reply *reply)
{
    printf(LABEL "%s of %s used, %s%s\n", "buffer",
           tf_size((double)tf_reply_number(reply, "used")).text,
           tf_size((double)tf_reply_number(reply, "budget")).text,
           tf_plural(tf_reply_number(reply, "reductions"), "reduction").text,
           tf_reply_number(reply, "full") ? "; it is full, and the timeline has ended" : "");
    uint64_t resolution = tf_reply_number(reply, "resolution");
    printf(LABEL "%s\n", "resolution",
           resolution ? tf_time((double)resolution).text : "no call was dropped for its duration");
}

void tf_show_status(pid_t pid, const struct tf_reply *reply)
{
    printf(LABEL "%d, ", "process", pid);
    put(tf_reply_text(reply, "program"));
    if (tf_reply_number(reply, "ranks"))
        printf(", rank %s of %s", tf_reply_text(reply, "rank"), tf_reply_text(reply, "ranks"));
    printf("\n" LABEL "%s, %s%s\n", "running", tf_time((double)tf_reply_number(reply, "time")).text,
           tf_plural(tf_reply_number(reply, "threads"), "thread").text,
           tf_reply_number(reply, "paused") ? ", paused by a rule" : "");
    if (tf_reply_number(reply, "stuck") >= 1000000000)
        printf(LABEL "for %s\n", "waiting", tf_time((double)tf_reply_number(reply, "stuck")).text);
    show_level(reply);
    printf(LABEL "%s seen, %s throttled\n", "calls", tf_count(tf_reply_number(reply, "calls")).text,
           tf_plural(tf_reply_number(reply, "throttled"), "function").text);
    show_buffer(reply);
    printf(LABEL, "config");
    put(*tf_reply_text(reply, "config") ? tf_reply_text(reply, "config") : "no file");
    printf(", %s\n" LABEL, tf_plural(tf_reply_number(reply, "rules"), "rule").text, "output");
    put(tf_reply_text(reply, "output"));
    putchar('\n');
}

struct remote_module {
    struct remote_module *next;
    const char *path;
    struct tf_symbols *symbols; /* null if they cannot be read */
};

/* If the program was rebuilt since it started, the kernel still has the old file. */
static struct tf_symbols *open_symbols(pid_t pid, const char *path, const char *hex)
{
    uint8_t id[BUILD_ID_SIZE];
    size_t size = 0;
    for (; size < sizeof id && hex[2 * size] && hex[2 * size + 1]; size++)
        id[size] = (uint8_t)strtoul((char[]){hex[2 * size], hex[2 * size + 1], '\0'}, NULL, 16);
    const char *error, *ignored;
    struct tf_symbols *symbols = tf_symbols_open(path, id, size, &error);
    if (!symbols && size)
        symbols = tf_symbols_open(tf_phrase("/proc/%d/exe", pid).text, id, size, &ignored);
    if (!symbols)
        tf_warn("no names for %s: %s", path, error);
    return symbols;
}

static struct tf_symbols *symbols_of(struct remote_module **modules, pid_t pid, const char *path,
                                     const char *build_id)
{
    struct remote_module *module = *modules;
    while (module && strcmp(module->path, path) != 0)
        module = module->next;
    if (!module) {
        module = tf_allocate(1, sizeof *module);
        *module = (struct remote_module){*modules, path,
                                         *path ? open_symbols(pid, path, build_id) : NULL};
        *modules = module;
    }
    return module->symbols;
}

static void show_call(struct remote_module **modules, pid_t pid, const struct tf_words *line)
{
    enum { NS = 1, NAME, MODULE, BUILD_ID, ADDRESS };
    printf("%12s  ", tf_time((double)tf_number_field(line, NS)).text);
    if (line->count <= ADDRESS) {
        put(tf_field(line, NAME));
        return;
    }
    struct tf_symbols *symbols = symbols_of(modules, pid, line->at[MODULE], line->at[BUILD_ID]);
    uint64_t address = tf_number_field(line, ADDRESS);
    struct tf_symbol symbol;
    if (!symbols || !tf_symbols_find(symbols, address, TF_SYMBOLS_DEFINITION, &symbol)) {
        put(line->at[MODULE]);
        printf("+0x%" PRIx64, address);
        return;
    }
    put(symbol.name);
    if (*symbol.file) {
        printf("  at ");
        put(symbol.file);
        printf(":%u", symbol.line);
    }
}

static void show_thread(const struct tf_words *line)
{
    printf("thread %s, tid %s, \"", tf_field(line, 1), tf_field(line, 2));
    put(tf_field(line, 3));
    printf("\", level %s\n", tf_field(line, 4));
}

static bool is_thread(const struct tf_words *line)
{
    return strcmp(tf_field(line, 0), "thread") == 0;
}

/* The process lists its newest thread first. */
void tf_show_backtrace(pid_t pid, const struct tf_reply *reply)
{
    struct remote_module *modules = NULL;
    for (size_t first = reply->lines.count, end = first; first--;) {
        if (!is_thread(&reply->lines.at[first]))
            continue;
        show_thread(&reply->lines.at[first]);
        if (first + 1 == end)
            puts("  in no recorded call");
        for (size_t i = first + 1; i < end; i++) {
            if (strcmp(tf_field(&reply->lines.at[i], 0), "more") == 0) {
                printf("  and %s more", tf_field(&reply->lines.at[i], 1));
            } else {
                printf("  #%-3zu", i - first - 1);
                show_call(&modules, pid, &reply->lines.at[i]);
            }
            putchar('\n');
        }
        end = first;
    }
    for (struct remote_module *next; modules; modules = next) {
        next = modules->next;
        if (modules->symbols)
            tf_symbols_close(modules->symbols);
        free(modules);
    }
}
