#include "loader/functions.h"

#include "loader/flush_library.h"
#include "process/warnings.h"

bool tf_functions_each(const struct tf_loaded *loaded, bool with_files, tf_function_visitor visit,
                       void *context)
{
    const struct tf_module *module = &loaded->module;
    __typeof__(tf_symbols_open) *open = TF_FLUSH_FUNCTION(tf_symbols_open);
    const char *error = "the flush library cannot be loaded";
    struct tf_symbols *symbols = open ? open(module->is_program ? "/proc/self/exe" : loaded->path,
                                             module->build_id, module->build_id_size, &error)
                                      : NULL;
    if (!symbols) {
        tf_warn("no filter or rule applies to %s: %s", loaded->path, error);
        return false;
    }
    if (TF_FLUSH_FUNCTION(tf_symbols_stripped)(symbols))
        tf_warn("%s is stripped: filters and rules see only its exported functions", loaded->path);

    __typeof__(tf_symbols_get) *get = TF_FLUSH_FUNCTION(tf_symbols_get);
    size_t count = TF_FLUSH_FUNCTION(tf_symbols_count)(symbols);
    for (size_t i = 0; i < count; i++) {
        struct tf_symbol symbol;
        get(symbols, i, with_files ? TF_SYMBOLS_DEFINITION : TF_SYMBOLS_NAME, &symbol);
        symbol.start += module->bias;
        visit(&symbol, context);
    }
    TF_FLUSH_FUNCTION(tf_symbols_close)(symbols);
    return true;
}
