#include "read/profile/code.h"

#include <stdlib.h>
#include <string.h>

#include "read/summary/json.h"

void tf_profile_read_modules(struct tf_profile *profile, const json_t *header)
{
    TF_EACH_ITEM (module, json_object_get(header, "modules"))
        *TF_APPEND(profile->modules) = (struct tf_profile_module){
            tf_copy_text(tf_json_text(module, "path")),
            tf_copy_text(tf_json_text(module, "build_id")),
            json_is_true(json_object_get(module, "stripped")), tf_json_count(module, "modified")};
}

static uint64_t number_at(const json_t *row, size_t index)
{
    json_int_t number = json_integer_value(json_array_get(row, index));
    return number > 0 ? (uint64_t)number : 0;
}

/* Ranks may know one library by different paths. Its first entry stands for all. */
static uint32_t first_entry(const struct tf_profile *profile, uint32_t module)
{
    const char *id = profile->modules.at[module].build_id;
    for (uint32_t i = 0; id[0] && i < module; i++)
        if (strcmp(profile->modules.at[i].build_id, id) == 0)
            return i;
    return module;
}

static int by_address(const void *left, const void *right)
{
    const struct tf_profile_code *a = left, *b = right;
    TF_ORDER_BY(a->module, b->module);
    TF_ORDER_BY(a->address, b->address);
    return 0;
}

static tf_code_list read_rows(const struct tf_profile *profile, const json_t *rows,
                              bool with_addresses)
{
    tf_code_list list = {0};
    TF_EACH_ITEM (row, rows) {
        if (number_at(row, 0) >= profile->modules.count)
            continue;
        struct tf_profile_code *code = TF_APPEND(list);
        code->module = first_entry(profile, (uint32_t)number_at(row, 0));
        code->address = with_addresses ? number_at(row, 1) : 0;
        code->samples = with_addresses ? number_at(row, 2) : 0;
        code->time = number_at(row, with_addresses ? 3 : 1);
    }
    tf_sort(list.at, list.count, sizeof *list.at, by_address);
    return list;
}

void tf_profile_read_code(const struct tf_profile *profile, struct tf_profile_function *function,
                          const json_t *region)
{
    function->modules = read_rows(profile, json_object_get(region, "modules"), false);
    uint64_t module = tf_json_count(region, "module");
    if (!function->modules.count && json_object_get(region, "module") &&
        module < profile->modules.count)
        TF_APPEND(function->modules)->module = first_entry(profile, (uint32_t)module);
    function->addresses = read_rows(profile, json_object_get(region, "addresses"), true);
}

uint64_t *tf_divide_time(uint64_t time, const tf_code_list *list)
{
    uint64_t *parts = tf_allocate(list->count, sizeof *parts), given = 0;
    long double all = 0, so_far = 0;
    TF_EACH (code, *list)
        all += code->time;
    for (size_t i = 0; i < list->count; i++) {
        so_far += list->at[i].time;
        uint64_t until = so_far < all ? (uint64_t)(time * (so_far / all) + 0.5L) : time;
        parts[i] = until - given;
        given = until;
    }
    return parts;
}
