/* Where the regions' code is: the job's modules, the modules of each region, and the addresses that
 * samples fell on (image/addresses.h). The tools look up lines from these. It also names the
 * stripped modules that matter. */
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

#include "base/sorted.h"
#include "flush/job/regions.h"
#include "flush/json/json.h"
#include "flush/state/part.h"
#include "image/addresses.h"

/* The profile has the heaviest of a job. */
#define MAX_ADDRESSES 16384U

/* A run meets dozens of stripped libraries. One is worth a warning if its unnamed functions have a
 * little of the job's time. If it has a large part of the samples, all its functions count. */
#define MOST_WARNINGS 3U
#define LEAST_SAMPLES 20U
#define LARGE_PERCENT 20U
#define LEAST_PERCENT 2U

struct module_key {
    char build_id[2 * sizeof((struct tf_module *)0)->build_id + 1];
    char path[];
};

struct module_value {
    uint64_t samples, sampled_ns, unnamed_ns;
    bool stripped;
    bool has_unnamed_calls; /* of functions or constructs that hooks have reported */
    bool warned;
};

/* The key of a sum. Without an address it is for all of the region that is in the module. */
struct code_key {
    uint32_t region, module;
    uint64_t address;
};

struct code_sum {
    uint64_t samples, ns;
};

struct code_row {
    struct code_key place;
    struct code_sum sum;
};

/* Rows by region. */
struct code_rows {
    struct code_row *at;
    uint32_t count;
};

/* The least and the greatest of the ids of a region's modules, each plus one; or zeros. */
struct module_range {
    uint32_t low, high;
};

#define RANGES_AT_ONCE (TF_MAX_VALUE_SIZE / sizeof(struct module_range))

struct job_code {
    struct tf_table modules;
    struct module_range *ranges;        /* by the region's id */
    struct code_rows shares, addresses; /* on rank 0 */
};

static void combine_modules(void *into, const void *from)
{
    struct module_value *sum = into;
    const struct module_value *more = from;
    sum->samples += more->samples;
    sum->sampled_ns += more->sampled_ns;
    sum->unnamed_ns += more->unnamed_ns;
    sum->stripped |= more->stripped;
    sum->has_unnamed_calls |= more->has_unnamed_calls;
}

static void combine_sums(void *into, const void *from)
{
    struct code_sum *sum = into;
    const struct code_sum *more = from;
    sum->samples += more->samples;
    sum->ns += more->ns;
}

static uint32_t add_module(struct tf_flush *flush, struct tf_table *modules,
                           const struct tf_module *module)
{
    struct module_key id = {""};
    for (size_t i = 0; i < MIN(module->build_id_size, sizeof module->build_id); i++)
        snprintf(id.build_id + 2 * i, 3, "%02x", module->build_id[i]);
    const char *path = tf_image_text(&flush->image, module->path);
    struct tf_bytes key = {0};
    tf_bytes_add(&key, &id, sizeof id);
    tf_bytes_add(&key, path, strlen(path));
    modules->failed |= key.failed;
    uint32_t index = key.failed ? TF_NONE : tf_table_add(modules, key.data, key.size);
    tf_bytes_free(&key);
    return index;
}

/* Of a region of the image. */
struct region_home {
    tf_ref region;   /* 0 if it is in no module */
    uint32_t module; /* its index in job_code.modules */
};

/* By the regions' ids in the image. */
static struct region_home *list_modules(struct tf_flush *flush, struct tf_table *modules)
{
    struct region_home *homes = tf_flush_alloc(flush, flush->region_use_count, sizeof *homes);
    uint32_t index = 0;
    struct tf_list list = TF_LIST(flush, flush->image.header.regions, struct tf_region);
    const struct tf_module *latest = NULL;
    for (uint32_t i = 0; homes && i < list.count; i++) {
        const struct tf_region *region = TF_IMAGE_AT(&flush->image, list.refs[i], struct tf_region);
        const struct tf_module *entry =
            TF_IMAGE_AT(&flush->image, region->module, struct tf_module);
        const struct tf_region_use *use = entry ? tf_region_use(flush, region->id) : NULL;
        if (!use)
            continue;
        if (entry != latest)
            index = add_module(flush, modules, latest = entry);
        homes[region->id] = (struct region_home){list.refs[i], index};
        struct module_value *value = tf_table_value(modules, index);
        value->stripped |= use->stripped;
        value->has_unnamed_calls |= use->unnamed && region->class_ != TF_CLASS_SAMPLE;
    }
    free(list.refs);
    return homes;
}

static bool has_home(const struct tf_flush *flush, const struct region_home *homes, uint32_t id)
{
    return homes && id < flush->region_use_count && homes[id].region;
}

static void widen(struct module_range *range, struct module_range more)
{
    range->low = range->low && more.low ? MIN(range->low, more.low) : range->low | more.low;
    range->high = MAX(range->high, more.high);
}

static void combine_ranges(void *into, const void *from)
{
    for (size_t i = 0; i < RANGES_AT_ONCE; i++)
        widen((struct module_range *)into + i, ((const struct module_range *)from)[i]);
}

/* Collective. A table by region would take ten times the memory. */
static struct module_range *unify_ranges(struct tf_flush *flush, const struct tf_table *modules,
                                         const struct region_home *homes)
{
    size_t total = flush->regions.total;
    struct module_range *ranges = tf_flush_alloc(flush, total + RANGES_AT_ONCE, sizeof *ranges);
    for (uint32_t i = 0; ranges && homes && i < flush->region_use_count; i++) {
        uint32_t module = homes[i].region ? tf_table_id(modules, homes[i].module) + 1 : 0;
        if (flush->region_uses[i].id < total)
            widen(&ranges[flush->region_uses[i].id], (struct module_range){module, module});
    }
    for (size_t at = 0; at < total; at += RANGES_AT_ONCE) {
        struct module_range none[RANGES_AT_ONCE] = {0};
        tf_allreduce(&flush->tree, ranges ? ranges + at : none, sizeof none, combine_ranges);
    }
    return ranges;
}

static void add_sum(struct tf_table *sums, struct code_key place, struct code_sum sum)
{
    combine_sums(tf_table_value(sums, tf_table_add(sums, &place, sizeof place)), &sum);
}

/* Functions of one name in two modules are one region. Their exclusive times tell its parts. */
static void add_shares(struct tf_flush *flush, const struct region_home *homes,
                       const struct module_range *ranges, struct tf_table *shares)
{
    for (uint32_t i = 0; ranges && i < flush->location_count; i++) {
        struct tf_list paths = TF_LIST(flush, flush->locations[i].thread->paths, struct tf_path);
        for (uint32_t at = 0; at < paths.count; at++) {
            const struct tf_path *path = TF_IMAGE_AT(&flush->image, paths.refs[at], struct tf_path);
            const struct tf_region *region =
                TF_IMAGE_AT(&flush->image, path->region, struct tf_region);
            uint32_t id = region && has_home(flush, homes, region->id)
                              ? flush->region_uses[region->id].id
                              : TF_NONE;
            if (id < flush->regions.total && ranges[id].low != ranges[id].high)
                add_sum(shares, (struct code_key){id, homes[region->id].module, 0},
                        (struct code_sum){0, tf_duration_ns(&flush->time, path->exclusive)});
        }
        free(paths.refs);
    }
}

static const struct tf_addresses *table_of(struct tf_image *image)
{
    tf_ref ref = image->header.sections[TF_SECTION_ADDRESSES];
    const struct tf_addresses *table = TF_IMAGE_AT(image, ref, struct tf_addresses);
    size_t size = table ? sizeof *table + MIN(table->count, UINT32_MAX) * sizeof *table->at : 0;
    return table ? tf_image_at(image, ref, size, _Alignof(struct tf_addresses)) : NULL;
}

static void add_addresses(struct tf_flush *flush, const struct region_home *homes,
                          struct tf_table *modules, struct tf_table *addresses)
{
    const struct tf_addresses *table = table_of(&flush->image);
    for (uint32_t i = 0; table && i < MIN(table->count, UINT32_MAX); i++) {
        struct tf_address entry = table->at[i];
        struct tf_address_place place = tf_address_place_of(entry.key);
        if (!entry.key || !entry.ticks || !has_home(flush, homes, place.function))
            continue;
        struct region_home home = homes[place.function];
        const struct tf_region *function =
            TF_IMAGE_AT(&flush->image, home.region, struct tf_region);
        const struct tf_module *module =
            TF_IMAGE_AT(&flush->image, function->module, struct tf_module);
        const struct tf_region_use *owner = tf_region_use(flush, place.owner);
        if (!owner || !module)
            continue;
        uint64_t address = function->address - module->bias + (uint64_t)(int64_t)place.offset;
        struct code_sum sum = {entry.samples, tf_duration_ns(&flush->time, entry.ticks)};
        add_sum(addresses, (struct code_key){owner->id, home.module, address}, sum);
        struct module_value *value = tf_table_value(modules, home.module);
        value->samples += sum.samples;
        value->sampled_ns += sum.ns;
        value->unnamed_ns += flush->region_uses[place.function].unnamed ? sum.ns : 0;
    }
}

static int by_place(const void *a, const void *b)
{
    const struct code_key *x = a, *y = b;
    return tf_compare(x->region, y->region)   ?: tf_compare(x->module, y->module)
           ?: tf_compare(x->address, y->address);
}

static int by_falling_time(const void *a, const void *b)
{
    const struct code_row *x = a, *y = b;
    return tf_compare(y->sum.ns, x->sum.ns) ?: by_place(a, b);
}

/* Empties `sums`. Without memory, it is left as failed. */
static struct code_rows take_rows(struct tf_table *sums, int (*order)(const void *, const void *))
{
    struct code_rows rows = {calloc(sums->count + 1, sizeof *rows.at), 0};
    for (; rows.at && rows.count < sums->count; rows.count++)
        rows.at[rows.count] =
            (struct code_row){*(const struct code_key *)tf_table_key(sums, rows.count),
                              *(const struct code_sum *)tf_table_value(sums, rows.count)};
    if (rows.at)
        qsort(rows.at, rows.count, sizeof *rows.at, order);
    bool failed = sums->failed || !rows.at;
    tf_table_free(sums);
    *sums = (struct tf_table){.value_size = sizeof(struct code_sum), .failed = failed};
    return rows;
}

static void keep_heaviest(struct tf_table *addresses)
{
    if (addresses->count <= MAX_ADDRESSES)
        return;
    struct code_rows rows = take_rows(addresses, by_falling_time);
    for (uint32_t i = 0; i < MIN(rows.count, MAX_ADDRESSES); i++)
        add_sum(addresses, rows.at[i].place, rows.at[i].sum);
    free(rows.at);
}

/* Collective. Gives rank 0 the sums of all ranks, with the job's ids of the modules. */
static struct code_rows gather_sums(struct tf_flush *flush, const struct tf_table *modules,
                                    struct tf_table *sums, tf_trimmer *trim)
{
    struct code_rows rows = take_rows(sums, by_place);
    for (uint32_t i = 0; i < rows.count; i++) {
        rows.at[i].place.module = tf_table_id(modules, rows.at[i].place.module);
        add_sum(sums, rows.at[i].place, rows.at[i].sum);
    }
    free(rows.at);
    tf_merge_trimmed(&flush->tree, sums, combine_sums, trim);
    rows = flush->tree.rank ? (struct code_rows){0} : take_rows(sums, by_place);
    flush->tree.failed |= sums->failed;
    tf_table_free(sums);
    return rows;
}

static void warn_of(struct tf_flush *flush, const struct tf_table *modules, uint32_t index)
{
    const struct module_key *key = tf_table_key(modules, index);
    bool has_id = key->build_id[0];
    ((struct module_value *)tf_table_value(modules, index))->warned = true;
    tf_flush_warn(flush,
                  "%s is stripped, so it has no lines and some functions are named by their "
                  "offsets; install its debug package%s%s%s or keep its debug file beside it",
                  key->path, has_id ? ", run 'debuginfod-find debuginfo " : "", key->build_id,
                  has_id ? "'," : "");
}

static bool matters(const struct tf_table *modules, uint32_t index, uint64_t sampled_ns,
                    uint64_t all_ns)
{
    const struct module_key *key = tf_table_key(modules, index);
    const struct module_value *value = tf_table_value(modules, index);
    /* Every program that sleeps has much of its time in libc, under a good name. */
    bool is_large = value->sampled_ns >= sampled_ns / 100 * LARGE_PERCENT &&
                    strncmp(basename(key->path), "libc.so", strlen("libc.so")) != 0;
    return value->stripped && !value->warned && value->samples >= LEAST_SAMPLES &&
           (is_large ? value->sampled_ns : value->unnamed_ns) >= all_ns / 100 * LEAST_PERCENT;
}

static void warn_of_stripped(struct tf_flush *flush, const struct tf_table *modules)
{
    uint64_t sampled_ns = 0;
    for (uint32_t i = 0; i < modules->count; i++) {
        const struct module_value *value = tf_table_value(modules, i);
        sampled_ns += value->sampled_ns;
        if (value->stripped && value->has_unnamed_calls)
            warn_of(flush, modules, i);
    }
    uint64_t all_ns =
        MAX(sampled_ns, (flush->job.end_ns - flush->job.start_ns) * flush->job.present);
    for (unsigned warnings = 0; warnings < MOST_WARNINGS; warnings++) {
        uint32_t heaviest = TF_NONE;
        uint64_t most_ns = 0;
        for (uint32_t i = 0; i < modules->count; i++) {
            uint64_t ns = ((const struct module_value *)tf_table_value(modules, i))->sampled_ns;
            if (ns > most_ns && matters(modules, i, sampled_ns, all_ns)) {
                heaviest = i;
                most_ns = ns;
            }
        }
        if (heaviest != TF_NONE)
            warn_of(flush, modules, heaviest);
    }
}

static void gather(struct tf_flush *flush, void *state)
{
    struct job_code *code = state;
    struct tf_table shares = {.value_size = sizeof(struct code_sum)}, addresses = shares;
    code->modules.value_size = sizeof(struct module_value);
    struct region_home *homes = list_modules(flush, &code->modules);
    add_addresses(flush, homes, &code->modules, &addresses);
    tf_release_image(flush);
    tf_unify(&flush->tree, &code->modules, combine_modules);
    code->ranges = unify_ranges(flush, &code->modules, homes);
    add_shares(flush, homes, code->ranges, &shares);
    free(homes);
    tf_release_image(flush);
    code->shares = gather_sums(flush, &code->modules, &shares, NULL);
    code->addresses = gather_sums(flush, &code->modules, &addresses, keep_heaviest);
    if (flush->tree.rank == 0)
        warn_of_stripped(flush, &code->modules);
}

static void write_modules(struct tf_json *json, const struct tf_table *modules)
{
    tf_json_open(json, "modules", '[');
    for (uint32_t i = 0; i < modules->count; i++) {
        const struct module_key *key = tf_table_key(modules, i);
        struct stat file;
        tf_json_open(json, NULL, '{');
        tf_json_string(json, "path", key->path);
        tf_json_string(json, "build_id", key->build_id);
        tf_json_bool(json, "stripped",
                     ((const struct module_value *)tf_table_value(modules, i))->stripped);
        if (stat(key->path, &file) == 0 && file.st_mtime > 0)
            tf_json_uint(json, "modified", (uint64_t)file.st_mtime);
        tf_json_close(json, '}');
    }
    tf_json_close(json, ']');
}

static void write_rows(struct tf_json *json, const char *name, const struct code_rows *rows,
                       uint32_t region, bool with_addresses)
{
    uint32_t first = 0;
    for (uint32_t end = rows->count; first < end;) {
        uint32_t middle = first + (end - first) / 2;
        if (rows->at[middle].place.region < region)
            first = middle + 1;
        else
            end = middle;
    }
    if (first == rows->count || rows->at[first].place.region != region)
        return;
    tf_json_open(json, name, '[');
    for (uint32_t i = first; i < rows->count && rows->at[i].place.region == region; i++) {
        tf_json_open(json, NULL, '[');
        tf_json_uint(json, NULL, rows->at[i].place.module);
        if (with_addresses) {
            tf_json_uint(json, NULL, MIN(rows->at[i].place.address, INT64_MAX));
            tf_json_uint(json, NULL, MIN(rows->at[i].sum.samples, INT64_MAX));
        }
        tf_json_uint(json, NULL, MIN(rows->at[i].sum.ns, INT64_MAX));
        tf_json_close(json, ']');
    }
    tf_json_close(json, ']');
}

static void add_json(struct tf_flush *flush, void *state, struct tf_json *json,
                     enum tf_json_place place, uint32_t index)
{
    (void)flush;
    const struct job_code *code = state;
    if (place == TF_IN_PROFILE_HEADER)
        write_modules(json, &code->modules);
    if (place == TF_IN_PROFILE_REGION) {
        if (code->ranges[index].low)
            tf_json_uint(json, "module", code->ranges[index].low - 1);
        write_rows(json, "modules", &code->shares, index, false);
        write_rows(json, "addresses", &code->addresses, index, true);
    }
}

static void release(void *state)
{
    struct job_code *code = state;
    tf_table_free(&code->modules);
    free(code->ranges);
    free(code->shares.at);
    free(code->addresses.at);
}

const struct tf_flush_part tf_code_flush_part = {
    .state_size = sizeof(struct job_code),
    .gather = gather,
    .add_json = add_json,
    .release = release,
};
