#include "check/probe.h"

#include "base/text.h"
#include "check/spikes.h"
#include "op/generate.h"

#include <math.h>
#include <stdio.h>

/* 0.2% of the terms of y: a miscount shows, and no rounding does. */
#define COARSE_UNITS 0x1p15
/* A kernel that just passes on one draw of ordinary data may just fail on the next. */
#define ANOTHER_DRAW 8

/* Whether one instance gives out on a large mean is a matter of how two numbers round. */
enum { FEW_INSTANCES = 16, LARGE_MEAN_ROUNDS = 4 };

const char *probe_name(enum probe probe) {
    static const char *const names[PROBE_COUNT] = {
        "fresh", "nudged", "epsilon", "edges", "timed", "large-mean", "large-values", "outlier"};
    return names[probe];
}

char *probe_names(unsigned probes) {
    char *names = NULL;
    for (int probe = 0; probe < PROBE_COUNT; probe++)
        if (probes >> probe & 1)
            text_append(&names, ", ", probe_name(probe));
    text_append(&names, "", "");
    return names;
}

double probe_tolerance(enum probe probe, double tolerance) {
    if (probe_is_hard(probe))
        return tolerance;
    return fmax(ANOTHER_DRAW * tolerance,
                probe == PROBE_FRESH || probe == PROBE_TIMED ? 0 : COARSE_UNITS);
}

/* The values of `epsilon`: one in every `gap` is +-size, and the others are 0. */
struct quiet {
    double size; /* 0 if there are no such values; in steps, if they are 8-bit and far apart */
    int64_t gap;
};

static double group_size(const innorm_problem *p) {
    return (double)(innorm_group_channels(p) * p->spatial);
}

/* Where a step is larger than epsilon's root, single steps among zeros come nearer to it. They stay
 * within four deviations, or they would saturate the output. */
static struct quiet quiet_steps(const innorm_problem *p) {
    const double most_steps = 64, widest_gap = 16, least_share = 0.01;
    double steps = floor(sqrt(p->epsilon) / p->input_scale);
    if (steps >= 1)
        return (struct quiet){steps <= most_steps ? steps * p->input_scale : 0, 1};
    double share = p->epsilon / p->input_scale / p->input_scale; /* of a step's square */
    double gap = fmin(ceil(1 / share), widest_gap);
    bool shows = share * gap >= least_share && 2 * gap <= group_size(p);
    return (struct quiet){shows, (int64_t)fmax(gap, 2)};
}

/* The size is a power of two whose square even fp16 holds exactly, so that only epsilon can change
 * the outcome. Where S allows no such variance, it is one too small to matter beside epsilon. */
static struct quiet quiet_values(const innorm_problem *p) {
    const double least_exact = 0x1p-12;
    double root = sqrt(p->epsilon);
    if (innorm_is_8bit(p->dtype))
        return quiet_steps(p);
    if (root == 0)
        return (struct quiet){0};
    double size = fmin(exp2(floor(log2(root))), 64);
    if (size >= least_exact)
        return (struct quiet){size, 1};
    double gap = ceil(least_exact * least_exact / p->epsilon);
    if (2 * gap <= group_size(p))
        return (struct quiet){least_exact, (int64_t)gap};
    double least = p->dtype == INNORM_FP16 ? 0x1p-24 : 0x1p-60;
    return (struct quiet){size / 8 >= least ? fmax(size / 32, least) : 0, 1};
}

int probe_rounds(enum probe probe, const struct inputs *own) {
    const innorm_problem *p = &own->problem;
    if (own->of->stats == STATS_GIVEN)
        return probe == PROBE_FRESH || (probe == PROBE_EPSILON && p->epsilon > 0) ? 1
               : probe == PROBE_NUDGED                                            ? NUDGED_ROUNDS
                                                                                  : 0;
    if (group_size(p) == 1)
        return probe == PROBE_FRESH;
    switch (probe) {
    case PROBE_NUDGED:
        return NUDGED_ROUNDS;
    case PROBE_EDGES:
        return EDGES_ROUNDS + (p->groups && p->spatial > 1);
    case PROBE_EPSILON:
        return own->of->pass == PASS_FORWARD && quiet_values(p).size > 0;
    case PROBE_LARGE_MEAN:
        return p->n * innorm_groups(p) < FEW_INSTANCES ? LARGE_MEAN_ROUNDS : 1;
    default:
        return probe != PROBE_TIMED;
    }
}

/* For `fresh` the steps are few, so that no sum overflows which the case's own data left whole. */
static struct case_data bytes_for(enum probe probe, int round, bool is_unsigned) {
    static const double far_means[LARGE_MEAN_ROUNDS] = {126, -119, 111, -102};
    switch (probe) {
    case PROBE_FRESH:
        return (struct case_data){DATA_VARIED, is_unsigned ? 32 : 0, 4};
    case PROBE_LARGE_MEAN:
        return (struct case_data){
            DATA_NORMAL, is_unsigned ? 2 * fabs(far_means[round]) : far_means[round], 0.28};
    case PROBE_LARGE_VALUES:
        return (struct case_data){DATA_CHECKERBOARD, 0, 127};
    default:
        return (struct case_data){DATA_OUTLIER, 0, 127.0 / OUTLIER_DEVIATIONS};
    }
}

static struct case_data floats_for(enum probe probe, int round, innorm_dtype dtype) {
    static const double far_means[LARGE_MEAN_ROUNDS] = {470, -730, 390, -610};
    switch (probe) {
    case PROBE_FRESH:
        return (struct case_data){DATA_VARIED, 0, 1};
    case PROBE_LARGE_MEAN:
        return (struct case_data){DATA_NORMAL, far_means[round], 0.9};
    case PROBE_LARGE_VALUES:
        return (struct case_data){DATA_NORMAL, 0, dtype == INNORM_FP16 ? 1e4 : 1e12};
    default:
        return (struct case_data){DATA_OUTLIER, 0, 1};
    }
}

static struct case_data data_for(enum probe probe, int round, const innorm_problem *p) {
    bool is_unsigned = p->dtype == INNORM_UINT8;
    struct quiet quiet = quiet_values(p);
    if (probe == PROBE_EPSILON && p->flags & INNORM_GIVEN_STATISTICS) /* they follow `std` */
        return (struct case_data){DATA_CONSTANT, 0, sqrt(p->epsilon)};
    if (probe == PROBE_EPSILON && quiet.gap == 1 && p->spatial > 1)
        return (struct case_data){DATA_CHECKERBOARD, is_unsigned ? quiet.size : 0, quiet.size};
    if (probe == PROBE_EPSILON || probe == PROBE_NUDGED || probe == PROBE_EDGES)
        return (struct case_data){DATA_CONSTANT, 0, 0};
    if (!innorm_is_8bit(p->dtype))
        return floats_for(probe, round, p->dtype);
    struct case_data steps = bytes_for(probe, round, is_unsigned);
    return (struct case_data){steps.kind, steps.mean * p->input_scale, steps.std * p->input_scale};
}

/* Unless a checkerboard has them. A single pixel has none, so there its channels alternate. */
static void add_quiet_values(struct inputs *inputs) {
    const innorm_problem *p = &inputs->problem;
    struct quiet quiet = quiet_values(p);
    int spread = p->dtype == INNORM_UINT8 ? 2 : 1;
    if (quiet.gap > 1)
        spikes_evenly(inputs, quiet.gap, quiet.size);
    else if (p->spatial == 1)
        spikes_evenly(inputs, spread,
                      spread * quiet.size / (innorm_is_8bit(p->dtype) ? p->input_scale : 1));
}

static void add_spikes(struct probe_values *values, enum probe probe, int round) {
    if (probe == PROBE_EPSILON && values->of.stats != STATS_GIVEN)
        add_quiet_values(&values->inputs);
    if (probe == PROBE_NUDGED)
        spikes_nudged(&values->inputs, round);
    if (probe == PROBE_EDGES)
        spikes_at_edges(&values->inputs, round);
    values->first_stands_out =
        probe == PROBE_EDGES && round == EDGES_ROUND_OF_FIRST && values->of.pass == PASS_FORWARD;
}

/* Spikes go into dy, over an ordinary x. Large values go into both. */
static void move_to_dy(struct bench_case *c, enum probe probe) {
    bool spiked = probe == PROBE_NUDGED || probe == PROBE_EDGES;
    c->dy_data =
        spiked || probe == PROBE_LARGE_VALUES ? c->data : (struct case_data){DATA_NORMAL, 0, 1};
    if (spiked)
        c->data = floats_for(PROBE_FRESH, 0, c->problem.dtype);
}

bool probe_values_make(struct probe_values *values, const struct inputs *own, enum probe probe,
                       int round, struct error *err) {
    *values = (struct probe_values){.of = *own->of};
    struct bench_case *c = &values->of;
    c->problem = own->problem;
    c->input_scale_given = c->output_scale_given = true;
    c->files = (struct case_files){0};
    c->pre_bias_mean = 0;
    c->data = data_for(probe, round, &c->problem);
    if (c->pass == PASS_BACKWARD)
        move_to_dy(c, probe);
    c->seed += 1 + probe + PROBE_COUNT * (probe == PROBE_NUDGED ? 0 : round);
    snprintf(c->id, sizeof c->id, "%.230s/%s-%d", own->of->id, probe_name(probe), round + 1);
    if (!inputs_make_beside(&values->inputs, c, own, err))
        return false;
    add_spikes(values, probe, round);
    if (reference_make(&values->reference, &values->inputs, err))
        return true;
    probe_values_free(values);
    return false;
}

void probe_values_free(struct probe_values *values) {
    reference_free(&values->reference);
    inputs_free(&values->inputs);
}
