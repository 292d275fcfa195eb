#include "flush/suggest.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

#include "flush/job/regions.h"
#include "flush/state/directory.h"

/* Recording a call costs about 30 ns. That is more than 1 % of a call shorter than SHORT_NS, and
 * more than 0.03 % of the run if one comes more often than every FREQUENT_EVERY_NS. */
#define SHORT_NS 3000U
#define FREQUENT_EVERY_NS 100000U
#define FEWEST_CALLS 1000U

#define MAX_NAME 200

static const char *mangled_name(const struct tf_flush *flush, uint32_t region)
{
    const struct tf_region_value *value = tf_table_value(&flush->regions, region);
    return tf_table_key(&flush->strings, value->mangled);
}

static bool is_suggested(const struct tf_flush *flush, uint32_t region)
{
    const struct tf_region_totals *totals = tf_totals_of(flush, region);
    uint64_t calls = totals->calls + totals->missed_calls;
    uint64_t run_ns = flush->job.end_ns - flush->job.start_ns;
    return tf_region_key(flush, region)->class_ == TF_CLASS_FUNCTION &&
           mangled_name(flush, region)[0] && calls >= FEWEST_CALLS &&
           totals->inclusive_ns / calls < SHORT_NS &&
           (totals->throttled || calls / flush->tree.ranks > run_ns / FREQUENT_EVERY_NS);
}

static void write_filter(struct tf_flush *flush)
{
    FILE *file = tf_staging_open(flush, TF_FILTER_FILE);
    if (!file)
        return;
    fputs("# Functions whose calls were short and many. Use it with TRACEFIT_FILTER, or Score-P.\n"
          "SCOREP_REGION_NAMES_BEGIN\n",
          file);
    for (uint32_t region = 0; region < flush->regions.count; region++) {
        if (!is_suggested(flush, region))
            continue;
        const struct tf_region_totals *totals = tf_totals_of(flush, region);
        fprintf(file, "  # %" PRIu64 " calls: ", totals->calls + totals->missed_calls);
        const char *name = tf_region_name(flush, region);
        for (size_t i = 0; name[i] && i < MAX_NAME; i++)
            fputc(isprint((unsigned char)name[i]) ? name[i] : '?', file);
        fputs("\n  EXCLUDE MANGLED ", file);
        for (const char *letter = mangled_name(flush, region); *letter; letter++) {
            if (strchr("*?[\\# ", *letter))
                fputc('\\', file);
            fputc(iscntrl((unsigned char)*letter) ? '?' : *letter, file);
        }
        fputc('\n', file);
    }
    fputs("SCOREP_REGION_NAMES_END\n", file);
    tf_staging_close(flush, file);
}

/* The function's own name, without scope, template arguments or parameters; "" for an operator. */
static void own_name(const char *name, char word[MAX_NAME])
{
    size_t length = 0;
    int depth = 0;
    bool ended = false;
    for (const char *letter = name; *letter; letter++) {
        if (*letter == '(' && !depth && length && letter[-1] != ':' && letter[-1] != ' ')
            break;
        depth += strchr("<([", *letter) ? 1 : strchr(">)]", *letter) ? -1 : 0;
        if (depth || !(isalnum((unsigned char)*letter) || *letter == '_')) {
            ended = true;
            continue;
        }
        length = ended ? 0 : length;
        ended = false;
        if (length < MAX_NAME - 1)
            word[length++] = *letter;
    }
    word[strstr(name, "operator") ? 0 : length] = '\0';
}

/* GCC excludes every function whose name contains a word. This sets the value of each word that
 * would also exclude a function that is not suggested. */
static void mark_unsafe_words(struct tf_flush *flush, const struct tf_table *words)
{
    for (uint32_t region = 0; words->count && region < flush->regions.count; region++) {
        if (tf_region_key(flush, region)->class_ != TF_CLASS_FUNCTION ||
            is_suggested(flush, region))
            continue;
        const char *name = tf_region_name(flush, region);
        for (uint32_t i = 0; i < words->count; i++)
            *(bool *)tf_table_value(words, i) |= strstr(name, tf_table_key(words, i)) != NULL;
    }
}

static void write_gcc_flag(struct tf_flush *flush)
{
    FILE *file = tf_staging_open(flush, TF_GCC_FLAGS_FILE);
    if (!file)
        return;

    struct tf_table words = {.value_size = sizeof(bool)};
    /* Sleds need no flag, since the filter unpatches them. Build scripts still find the file. */
    bool needs_flag = flush->job.hooks >> TF_HOOK_INSTRUMENT & 1;
    for (uint32_t region = 0; needs_flag && region < flush->regions.count; region++) {
        char word[MAX_NAME] = "";
        if (is_suggested(flush, region))
            own_name(tf_region_name(flush, region), word);
        if (word[0])
            tf_table_add(&words, word, strlen(word));
    }
    mark_unsafe_words(flush, &words);
    const char *before = "-finstrument-functions-exclude-function-list=";
    for (uint32_t i = 0; i < words.count; i++) {
        if (*(const bool *)tf_table_value(&words, i))
            continue;
        fprintf(file, "%s%s", before, (const char *)tf_table_key(&words, i));
        before = ",";
    }
    fputc('\n', file);
    tf_staging_close(flush, file);
    flush->tree.failed |= words.failed;
    tf_table_free(&words);
}

void tf_suggestions_write(struct tf_flush *flush)
{
    if (flush->tree.rank != 0)
        return;
    write_filter(flush);
    if (flush->job.hooks & TF_HOOKS_OF_GCC)
        write_gcc_flag(flush);
}
