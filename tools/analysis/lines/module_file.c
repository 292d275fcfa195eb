#include "analysis/lines/module_file.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "read/source/search.h"
#include "symbols/elf_file.h"
#include "symbols/symbols.h"

static struct tf_symbols *open_symbols(const struct tf_profile_module *module, const char *path,
                                       const char **problem)
{
    uint8_t id[sizeof((struct tf_module *)0)->build_id];
    size_t size = 0;
    for (const char *at = module->build_id; at[0] && at[1] && size < sizeof id; at += 2)
        id[size++] = (uint8_t)strtoul((char[]){at[0], at[1], '\0'}, NULL, 16);
    struct stat status;
    if (!size && stat(path, &status) == 0 && (uint64_t)status.st_mtime != module->modified) {
        *problem = "it has no build id, and its date has changed since the run";
        return NULL;
    }
    return tf_symbols_open(path, id, size, problem);
}

static int quality_of(struct tf_symbols *symbols)
{
    return !symbols ? 0 : tf_symbols_lines(symbols) ? 3 : tf_symbols_stripped(symbols) ? 1 : 2;
}

/* A debug file has the layout of its module, but no code. */
static void open_code(struct tf_binary *binary, const char *path)
{
    const char *problem;
    if (tf_binary_open(binary, path, &problem) && tf_elf_section(binary->elf, SHT_NOBITS, ".text"))
        tf_binary_close(binary);
    binary->path = NULL;
}

struct tf_module_file tf_module_file_open(const struct tf_profile_module *module,
                                          const struct tf_words *directories)
{
    struct tf_module_file file = {0};
    struct tf_words paths = {0};
    tf_words_add(&paths, module->path);
    tf_search_file(&paths, directories, module->path, "");
    tf_search_file(&paths, directories, module->path, ".debug");
    for (size_t i = 0; i < paths.count; i++) {
        const char *problem;
        struct tf_symbols *symbols = open_symbols(module, paths.at[i], &problem);
        if (!symbols) {
            free(file.problem);
            file.problem = tf_format("cannot use %s: %s", paths.at[i], problem);
        } else if (!file.binary.elf) {
            open_code(&file.binary, paths.at[i]);
        }
        bool is_better = quality_of(symbols) > quality_of(file.symbols);
        tf_symbols_close(is_better ? file.symbols : symbols);
        if (is_better)
            file.symbols = symbols;
    }
    tf_words_free(&paths);
    return file;
}

void tf_module_file_close(struct tf_module_file *file)
{
    tf_symbols_close(file->symbols);
    tf_binary_close(&file->binary);
    free(file->problem);
}

char *tf_symbols_advice(const struct tf_profile_module *module)
{
    if (!module->build_id[0])
        return tf_copy_text(
            "Keep its debug file beside it, with a debug link, or do not strip it.");
    return tf_format("Install its debug package (NAME-dbgsym on Debian, NAME-debuginfo on RHEL), "
                     "run 'debuginfod-find debuginfo %s', or --search for an unstripped copy. Then "
                     "report again.",
                     module->build_id);
}
