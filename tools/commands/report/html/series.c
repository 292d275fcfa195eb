#include "commands/report/html/series.h"

#include <math.h>

#include "analysis/series.h"
#include "commands/report/html/totals.h"
#include "commands/report/html/values.h"

#define MOST_ROWS 512U

static json_t *list_functions(const struct tf_catalog *catalog, struct tf_grid grid)
{
    struct tf_function_shares shares;
    tf_function_shares_of(catalog->profile, grid, &shares);
    json_t *list = tf_page_pack("[]");
    for (unsigned row = 0; row <= TF_SERIES_FUNCTIONS; row++) {
        bool others = row == TF_SERIES_FUNCTIONS;
        if (!others && shares.functions[row] == TF_NONE)
            continue;
        json_t *values = tf_page_pack("[]");
        for (unsigned i = 0; i < grid.count; i++)
            tf_page_add(values, tf_page_real(shares.rows[row][i]));
        int region = others ? -1 : (int)tf_catalog_entry(catalog, shares.functions[row]);
        tf_page_add(list, tf_page_pack("{si so}", "region", region, "values", values));
    }
    return list;
}

static json_t *list_efficiencies(const struct tf_profile *profile, struct tf_grid grid,
                                 struct tf_parallelism parallelism)
{
    json_t *list = tf_page_pack("[]");
    struct tf_efficiency efficiency;
    for (unsigned i = 0; i < grid.count; i++)
        tf_page_add(list, tf_interval_efficiency(profile, grid, i, &efficiency)
                              ? tf_page_efficiency(efficiency, parallelism)
                              : tf_page_pack("{}"));
    return list;
}

static json_t *list_useful(const struct tf_profile *profile, struct tf_grid grid, size_t block)
{
    json_t *rows = tf_page_pack("[]");
    for (size_t first = 0; first < profile->ranks.count; first += block) {
        double shares[TF_MOST_INTERVALS];
        tf_useful_shares_of(profile, grid, first, first + block, shares);
        json_t *row = tf_page_pack("[]");
        for (unsigned i = 0; i < grid.count; i++)
            tf_page_add(row, tf_page_real(round(shares[i] * 100) / 100));
        tf_page_add(rows, row);
    }
    return rows;
}

json_t *tf_page_series(const struct tf_catalog *catalog, struct tf_parallelism parallelism)
{
    const struct tf_profile *profile = catalog->profile;
    size_t most = 0, block = (profile->ranks.count + MOST_ROWS - 1) / MOST_ROWS;
    TF_EACH (rank, profile->ranks)
        most = rank->intervals.count > most ? rank->intervals.count : most;
    if (most < 2 || profile->duration == 0)
        return tf_page_pack("{si s[] s[] si s[]}", "intervals", 0, "functions", "efficiency",
                            "block", 1, "useful");
    struct tf_grid grid =
        tf_grid_of(profile, most < TF_MOST_INTERVALS ? (unsigned)most : TF_MOST_INTERVALS);
    return tf_page_pack("{si so so si so}", "intervals", (int)grid.count, "functions",
                        list_functions(catalog, grid), "efficiency",
                        list_efficiencies(profile, grid, parallelism), "block", (int)block,
                        "useful", list_useful(profile, grid, block));
}
