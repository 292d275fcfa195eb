#include "analysis/lines/late_names.h"

#include <stdlib.h>
#include <string.h>

#include "analysis/lines/module_file.h"
#include "settings/text.h"
#include "symbols/symbols.h"

static void replace(char **text, char *by)
{
    free(*text);
    *text = by;
}

/* A function is "FILE+0x1a40". A construct is "NAME @ FILE+0x1a40", with a return address. */
static void rename_function(struct tf_profile_function *function, struct tf_symbols *symbols)
{
    char *offset = strrchr(function->name, '+'), *site = strstr(function->name, " @ ");
    if (!offset || !tf_starts_with(offset, "+0x") || function->mangled[0])
        return;
    struct tf_symbol symbol;
    if (!tf_symbols_find(symbols, strtoull(offset + 1, NULL, 16) - (site != NULL),
                         site ? TF_SYMBOLS_STATEMENT : TF_SYMBOLS_DEFINITION, &symbol))
        return;
    if (site)
        *site = '\0';
    replace(&function->name,
            site ? tf_need(tf_site_name(function->name, &symbol)) : tf_copy_text(symbol.name));
    replace(&function->mangled, tf_copy_text(site ? "" : symbol.mangled));
    replace(&function->file, tf_copy_text(symbol.file));
    function->line = symbol.line;
}

void tf_add_late_names(struct tf_profile *profile, const struct tf_words *directories)
{
    for (uint32_t i = 0; i < profile->modules.count; i++) {
        struct tf_profile_module *module = &profile->modules.at[i];
        if (!module->stripped)
            continue;
        struct tf_module_file file = tf_module_file_open(module, directories);
        module->stripped = !file.symbols || tf_symbols_stripped(file.symbols);
        TF_EACH (function, profile->functions)
            if (!module->stripped && function->modules.count && function->modules.at->module == i)
                rename_function(function, file.symbols);
        tf_module_file_close(&file);
    }
}
