/* A scaling study as an SVG image: speed-up, efficiencies and the costliest functions, each over
 * the CPUs on a logarithmic axis. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#include "commands/scaling/views.h"
#include "common/text.h"

/* In pixels. The chart of a panel lies MARGIN from the panel's left edge. */
#define PANEL 400
#define MARGIN 70
#define WIDTH 305
#define TOP 78
#define HEIGHT 240
#define LINE 19
#define INSET 10

enum { PANEL_N = 3, MOST_CURVES = 6, LEGEND_TOP = TOP + HEIGHT + 62, NAME_WIDTH = 42 };

#define IDEAL "#888"

/* Okabe and Ito's, which the colour-blind can tell apart. */
static const char *const colours[MOST_CURVES] = {"#0072b2", "#d55e00", "#009e73",
                                                 "#cc79a7", "#e69f00", "#56b4e9"};

struct curve {
    struct tf_phrase label;
    bool ideal;
    double *values; /* by size */
};

struct chart {
    FILE *file;
    const struct tf_scaling *study;
    const char *title;
    unsigned panel;
    bool logarithmic;
    struct tf_phrase (*describe)(double value);
    TF_ARRAY(struct curve) curves;
    double bottom, top, step; /* of the y axis; if that is logarithmic, as powers of two */
};

/* `text` is valid UTF-8 without control characters. XML also forbids U+FFFE and U+FFFF. */
static void put_text(FILE *file, const char *text)
{
    for (; *text; text++) {
        if (strncmp(text, "\xef\xbf\xbe", 3) == 0 || strncmp(text, "\xef\xbf\xbf", 3) == 0) {
            fputc('?', file);
            text += 2;
        } else {
            fprintf(file, strchr("<>&", *text) ? "&#%d;" : "%c", *text);
        }
    }
}

static void put_label(FILE *file, double x, double y, const char *class_, const char *text)
{
    fprintf(file, "<text x='%.1f' y='%.1f' class='%s'>", x, y, class_);
    put_text(file, text);
    fputs("</text>\n", file);
}

static double *add_curve(struct chart *chart, const char *label, bool ideal)
{
    double *values = tf_allocate(chart->study->sizes.count, sizeof *values);
    *TF_APPEND(chart->curves) = (struct curve){tf_phrase("%s", label), ideal, values};
    return values;
}

static double x_of(const struct chart *chart, size_t size)
{
    const struct tf_scaling_size *sizes = chart->study->sizes.at;
    double first = (double)sizes->cpus, last = (double)sizes[chart->study->sizes.count - 1].cpus;
    return INSET + (WIDTH - 2 * INSET) * log((double)sizes[size].cpus / first) / log(last / first);
}

static double y_of(const struct chart *chart, double value)
{
    double place = chart->logarithmic ? log2(value) : value;
    return TOP + HEIGHT * (chart->top - place) / (chart->top - chart->bottom);
}

static void fit_axis(struct chart *chart)
{
    double least = INFINITY, most = 0;
    TF_EACH (curve, chart->curves) {
        for (size_t size = 0; size < chart->study->sizes.count; size++) {
            least = fmin(least, curve->values[size]);
            most = fmax(most, curve->values[size]);
        }
    }
    if (chart->logarithmic) {
        chart->bottom = floor(log2(least));
        chart->step = ceil((log2(most) - chart->bottom) / 8);
        most = log2(most);
    } else {
        double unit = pow(10, floor(log10(most / 6)));
        chart->step = unit * (most <= 12 * unit ? 2 : most <= 30 * unit ? 5 : 10);
    }
    chart->top = chart->bottom + chart->step * ceil((most - chart->bottom) / chart->step - 1e-9);
}

static void draw_axes(const struct chart *chart)
{
    FILE *file = chart->file;
    for (long tick = 0; tick <= lround((chart->top - chart->bottom) / chart->step); tick++) {
        double place = chart->bottom + (double)tick * chart->step;
        double value = chart->logarithmic ? exp2(place) : place, y = y_of(chart, value);
        fprintf(file, "<path d='M0 %.1fh%d' stroke='#ddd'/>\n", y, WIDTH);
        put_label(file, -6, y + 4, "right", chart->describe(value).text);
    }
    double free_from = -INFINITY;
    for (size_t size = 0; size < chart->study->sizes.count; size++) {
        struct tf_phrase cpus = tf_phrase("%" PRIu64, chart->study->sizes.at[size].cpus);
        double x = x_of(chart, size), half = 4.0 * (double)strlen(cpus.text) + 2;
        fprintf(file, "<path d='M%.1f %dv%d' stroke='#eee'/>\n", x, TOP, HEIGHT + 4);
        if (x - half < free_from)
            continue;
        put_label(file, x, TOP + HEIGHT + 18, "middle", cpus.text);
        free_from = x + half;
    }
    put_label(file, WIDTH / 2.0, TOP + HEIGHT + 36, "middle", "CPUs");
}

static void draw_curve(const struct chart *chart, const struct curve *curve, unsigned index)
{
    FILE *file = chart->file;
    const char *colour = curve->ideal ? IDEAL : colours[index];
    int legend = LEGEND_TOP + LINE * (int)index;
    fprintf(file, "<path fill='none' stroke='%s' stroke-width='%s' d='M0 %dh18", colour,
            curve->ideal ? "1' stroke-dasharray='5 4" : "2", legend - 4);
    for (size_t size = 0; size < chart->study->sizes.count; size++)
        fprintf(file, "%c%.1f %.1f", size ? 'L' : 'M', x_of(chart, size),
                y_of(chart, curve->values[size]));
    fputs("'/>\n", file);
    put_label(file, 24, legend, "legend", curve->label.text);
    for (size_t size = 0; !curve->ideal && size < chart->study->sizes.count; size++) {
        const struct tf_scaling_size *at = &chart->study->sizes.at[size];
        fprintf(file, "<circle cx='%.1f' cy='%.1f' r='3.5' fill='%s'><title>%s, %s: %s",
                x_of(chart, size), y_of(chart, curve->values[size]), colour,
                tf_plural(at->cpus, "CPU").text, tf_plural(at->ranks, "rank").text,
                chart->describe(curve->values[size]).text);
        fputs("</title></circle>\n", file);
    }
}

/* Frees the curves. */
static void draw(struct chart *chart)
{
    fprintf(chart->file, "<g transform='translate(%u)'>\n", chart->panel * PANEL + MARGIN);
    put_label(chart->file, 0, TOP - 16, "heading", chart->title);
    if (chart->curves.count) {
        fit_axis(chart);
        draw_axes(chart);
    }
    TF_EACH (curve, chart->curves) {
        draw_curve(chart, curve, (unsigned)(curve - chart->curves.at));
        free(curve->values);
    }
    fputs("</g>\n", chart->file);
    free(chart->curves.at);
}

static struct tf_phrase as_factor(double value)
{
    return tf_phrase(value < 100 ? "%.3gx" : "%.0fx", value);
}

static struct tf_phrase as_share(double value)
{
    return tf_phrase("%.0f %%", 100 * value);
}

static void draw_speed_up(FILE *file, const struct tf_scaling *study)
{
    struct chart chart = {file, study, study->weak ? "Scaled speed-up" : "Speed-up",
                          .logarithmic = true, .describe = as_factor};
    double *measured = add_curve(&chart, "measured", false);
    double *ideal = add_curve(&chart, "ideal", true);
    for (size_t size = 0; size < study->sizes.count; size++) {
        measured[size] = study->sizes.at[size].speed_up;
        ideal[size] = (double)study->sizes.at[size].cpus / (double)study->sizes.at->cpus;
    }
    draw(&chart);
}

static void draw_efficiencies(FILE *file, const struct tf_scaling *study)
{
    struct chart chart = {file, study, "Efficiencies", .panel = 1, .describe = as_share};
    double *computation = add_curve(&chart, "computation scalability", false);
    double *parallel = add_curve(&chart, "parallel efficiency", false);
    double *global = add_curve(&chart, "global efficiency, their product", false);
    for (size_t size = 0; size < study->sizes.count; size++) {
        computation[size] = study->sizes.at[size].computation_scalability;
        parallel[size] = study->sizes.at[size].pop.parallel;
        global[size] = study->sizes.at[size].global_efficiency;
    }
    draw(&chart);
}

static void draw_functions(FILE *file, const struct tf_scaling *study)
{
    struct chart chart = {
        file, study, study->functions.count ? "Time beyond the ideal" : "No function stops scaling",
        .panel = 2, .describe = tf_time};
    for (size_t i = 0; i < MIN(study->functions.count, MOST_CURVES); i++) {
        const struct tf_function_row *row = study->functions.at[i].row;
        bool estimated = row->runs[0].estimated || row->runs[study->sizes.count - 1].estimated;
        struct tf_phrase label = tf_phrase("%s%s", tf_short_name(row->name, NAME_WIDTH).text,
                                           estimated ? " (est.)" : "");
        double *costs = add_curve(&chart, label.text, false);
        for (size_t size = 0; size < study->sizes.count; size++)
            costs[size] =
                fmax(0, row->runs[size].time - tf_ideal_time(study, size, row->runs[0].time));
    }
    draw(&chart);
}

void tf_plot_scaling(FILE *file, const struct tf_scaling *study)
{
    int notes_top = LEGEND_TOP + LINE * (int)MAX(3, MIN(study->functions.count, MOST_CURVES)) + 8;
    int width = PANEL_N * PANEL + 30, height = notes_top + LINE * (int)study->notes.count;
    fprintf(file,
            "<svg xmlns='http://www.w3.org/2000/svg' width='%d' height='%d' viewBox='0 0 %d %d'>\n"
            "<style>text{font:12px sans-serif;fill:#222}.right{text-anchor:end}"
            ".middle{text-anchor:middle}.heading{font-size:14px;font-weight:bold}"
            ".title{font-size:18px}.note{fill:#666}</style>\n"
            "<rect width='100%%' height='100%%' fill='#fff'/>\n",
            width, height, width, height);
    put_label(file, MARGIN, 30, "title",
              tf_phrase("%s: %s scaling",
                        tf_short_name(study->sizes.at->run.profile->program, 80).text,
                        study->weak ? "weak" : "strong")
                  .text);
    draw_speed_up(file, study);
    draw_efficiencies(file, study);
    draw_functions(file, study);
    TF_EACH (note, study->notes)
        put_label(file, MARGIN, notes_top + LINE * (int)(note - study->notes.at), "note", *note);
    fputs("</svg>\n", file);
}
