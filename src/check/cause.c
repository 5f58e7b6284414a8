#include "check/cause.h"

#include <float.h>
#include <math.h>
#include <stdio.h>

/* A mistake is tried on the worst instance and on others spread over the tensor, in three tiles of
 * each. It must leave no more error than a sound kernel has. */
enum { INSTANCES = 16, FIT_UNITS = 128, COARSE_FIT_UNITS = 1 << 15 };

/* What a kernel applied to one instance. */
struct terms {
    const struct reference *of; /* whose x and residual */
    double mean, variance;
    double epsilon, outside; /* added to the variance, and to the deviation */
    double scale, bias;
    bool drops_mean_g, drops_mean_gx; /* in the backward pass */
};

struct guess {
    const struct suspect *suspect;
    int64_t instance;
    int variant;
    double epsilon;
};

/* Changes the true terms to the mistaken ones. False if it does not apply to the case. */
typedef bool mistake(struct terms *t, const struct guess *guess);

static void take_statistics(struct terms *t, const struct reference *of, int64_t instance) {
    t->mean = of->instances[instance].mean;
    t->variance = of->instances[instance].variance;
}

static bool no_mistake(struct terms *t, const struct guess *guess) {
    (void)t, (void)guess;
    return true;
}

static bool other_epsilon(struct terms *t, const struct guess *guess) {
    t->epsilon = guess->epsilon;
    return true;
}

static bool unbiased(struct terms *t, const struct guess *guess) {
    double count = (double)case_group_size(guess->suspect->reference->inputs->of);
    t->variance *= count / (count - 1);
    return true;
}

static bool epsilon_outside(struct terms *t, const struct guess *guess) {
    (void)guess;
    t->outside = t->epsilon;
    t->epsilon = 0;
    return true;
}

/* Above the floor, it is the same as no epsilon. */
static bool epsilon_as_floor(struct terms *t, const struct guess *guess) {
    const struct suspect *s = guess->suspect;
    double floor = t->epsilon;
    t->epsilon = fmax(floor - t->variance, 0);
    return s->reference->instances[s->worst.n * s->reference->layout.c + s->worst.c].variance <
           floor;
}

enum { NEIGHBOURS = 9 };

static bool neighbour(struct terms *t, const struct guess *guess) {
    const struct layout *l = &t->of->layout;
    int64_t i = guess->instance, all = l->n * l->c, c = i % l->c, sample = i - c;
    int64_t group = innorm_group_channels(&t->of->inputs->problem);
    const int64_t others[NEIGHBOURS] = {i,
                                        i + group,
                                        i - group,
                                        sample + (c + group) % l->c,
                                        sample + (c + l->c - group) % l->c,
                                        i + l->c,
                                        i - l->c,
                                        sample,
                                        c};
    int64_t other = (others[guess->variant] + all) % all;
    take_statistics(t, t->of, other);
    t->mean += reference_pre_bias(t->of, other) - reference_pre_bias(t->of, i);
    return true;
}

static bool no_scale(struct terms *t, const struct guess *guess) {
    (void)guess;
    t->scale = 1;
    return true;
}

static bool no_bias(struct terms *t, const struct guess *guess) {
    (void)guess;
    t->bias = 0;
    return true;
}

static bool no_weights(struct terms *t, const struct guess *guess) {
    return no_scale(t, guess) && no_bias(t, guess);
}

static void take_weights(struct terms *t, int64_t instance) {
    t->scale = reference_weight(t->of, t->of->inputs->scale, instance, 1);
    t->bias = reference_weight(t->of, t->of->inputs->bias, instance, 0);
}

static bool first_samples_weights(struct terms *t, const struct guess *guess) {
    take_weights(t, guess->instance % t->of->layout.c);
    return t->of->inputs->of->affine == AFFINE_SAMPLE;
}

static bool no_mean_term(struct terms *t, const struct guess *guess) {
    (void)guess;
    return t->drops_mean_g = true;
}

static bool no_projection(struct terms *t, const struct guess *guess) {
    (void)guess;
    return t->drops_mean_gx = true;
}

static bool constant_statistics(struct terms *t, const struct guess *guess) {
    return no_mean_term(t, guess) && no_projection(t, guess);
}

static bool earlier_statistics(struct terms *t, const struct guess *guess) {
    if (guess->suspect->earlier)
        take_statistics(t, guess->suspect->earlier, guess->instance);
    return guess->suspect->earlier;
}

/* A kernel may skip only a part of its work, so an instance may also be right. */
static bool earlier_output(struct terms *t, const struct guess *guess) {
    if (guess->variant == 0)
        return true;
    t->of = guess->suspect->earlier;
    return earlier_statistics(t, guess);
}

enum { MISCOUNTS = 6 };

/* Not at all, left out or counted twice; in the variance alone, or in the mean too. */
static bool first_value_miscounted(struct terms *t, const struct guess *guess) {
    const struct layout *l = &t->of->layout;
    const struct bench_case *c = t->of->inputs->of;
    int64_t first = guess->instance - guess->instance % innorm_group_channels(&c->problem);
    double x = source_value(&t->of->sources[TENSOR_X], l, first / l->c, first % l->c, 0);
    double share = (guess->variant % 3 - 1) / (double)case_group_size(c);
    t->variance += share * (x - t->mean) * (x - t->mean);
    t->mean += guess->variant < 3 ? 0 : share * x;
    return true;
}

static double units_in(const struct suspect *s, int64_t instance, const struct terms *t) {
    struct layout layout = layout_logical(&s->reference->inputs->problem);
    const int64_t starts[] = {s->worst.s / TILE * TILE, 0, innorm_max(layout.spatial - TILE, 0)};
    double units = 0, y[TILE];
    for (int i = 0; i < (layout.spatial > TILE ? 3 : 1); i++) {
        struct patch tile = layout_tile_at(&layout, instance, starts[i]);
        struct expectation e;
        expectation_start(&e, t->of, s->rule->tensor, &tile);
        for (int j = 0; j < tile.count; j++) {
            e.mean[j] = t->mean;
            e.gain[j] = t->scale / (sqrt(t->variance + t->epsilon) + t->outside);
            e.bias[j] = t->bias;
            if (t->drops_mean_g)
                e.mean_g[j] = 0;
            if (t->drops_mean_gx)
                e.mean_gx[j] = 0;
        }
        expect_tile(&e, &tile);
        source_read(&s->rule->y, &tile, y);
        units = fmax(units, tally_tile_units(s->rule, &e, &tile, y));
    }
    return units;
}

static struct terms true_terms(const struct reference *reference, int64_t instance) {
    struct terms t = {.of = reference, .epsilon = reference->inputs->problem.epsilon};
    take_weights(&t, instance);
    take_statistics(&t, reference, instance);
    return t;
}

/* The error that a mistake leaves, with each instance free to take its best variant. It stops
 * looking once that is over `limit`. */
static double units_left(struct guess guess, mistake *make, int variants, double limit) {
    const struct suspect *s = guess.suspect;
    const struct layout *l = &s->reference->layout;
    int64_t all = l->n * l->c, tried = innorm_min(all, INSTANCES);
    double units = 0;
    for (int64_t i = -1; i < tried && units <= limit; i++) {
        guess.instance = i < 0 ? s->worst.n * l->c + s->worst.c : i * all / tried;
        double least = INFINITY;
        for (guess.variant = 0; guess.variant < variants; guess.variant++) {
            struct terms t = true_terms(s->reference, guess.instance);
            if (make(&t, &guess))
                least = fmin(least, units_in(s, guess.instance, &t));
        }
        units = fmax(units, least);
    }
    return units;
}

bool cause_is_first_value(const struct suspect *suspect) {
    return units_left((struct guess){.suspect = suspect}, first_value_miscounted, MISCOUNTS,
                      COARSE_FIT_UNITS) <= COARSE_FIT_UNITS;
}

static const struct {
    const char *text;
    mistake *make;
    int variants;
    enum pass pass;
} mistakes[] = {
    {"the variance is divided by S - 1", unbiased, 1, PASS_FORWARD},
    {"epsilon is added to the deviation, and not to the variance", epsilon_outside, 1,
     PASS_FORWARD},
    {"epsilon is a floor for the variance, and not added to it", epsilon_as_floor, 1, PASS_FORWARD},
    {"it uses a neighbour's statistics", neighbour, NEIGHBOURS, PASS_FORWARD},
    {"the scale is ignored", no_scale, 1, PASS_FORWARD},
    {"the bias is ignored", no_bias, 1, PASS_FORWARD},
    {"scale and bias are ignored", no_weights, 1, PASS_FORWARD},
    {"it uses the first sample's scale and bias for all", first_samples_weights, 1, PASS_FORWARD},
    {"it uses the statistics of an earlier call", earlier_statistics, 1, PASS_FORWARD},
    {"it is the output of an earlier call", earlier_output, 2, PASS_FORWARD},
    {"the term mean(g) is missing", no_mean_term, 1, PASS_BACKWARD},
    {"the term x^ * mean(g * x^) is missing", no_projection, 1, PASS_BACKWARD},
    {"the mean and variance are taken for constants", constant_statistics, 1, PASS_BACKWARD},
    {"it is the output of an earlier call", earlier_output, 2, PASS_BACKWARD},
};
enum { MISTAKE_COUNT = sizeof mistakes / sizeof *mistakes };

/* Epsilons, the likelier first: 0, FLT_EPSILON, the powers of ten, then one digit, then two. */
enum { DECADES = 13, ROUND_EPSILONS = 2 + DECADES, EPSILONS = 2 + 99 * DECADES };

static double epsilon_number(int index) {
    if (index < 2)
        return index ? FLT_EPSILON : 0;
    int digits = 1 + (index - 2) / DECADES;
    return digits * pow(10, (index - 2) % DECADES - DECADES + (digits < 10));
}

/* On a single variance, some epsilon explains any error in it. */
static bool variances_differ(const struct reference *reference) {
    const struct instance *first = reference->instances;
    double epsilon = reference->inputs->problem.epsilon;
    for (int64_t i = 0; i < reference->layout.n * reference->layout.c; i++)
        if (fabs(first[i].variance / first->variance - 1) > 0.1 || first[i].variance <= epsilon)
            return true;
    return false;
}

void cause_find(const struct suspect *suspect, char *text, size_t size) {
    struct guess guess = {.suspect = suspect};
    double by_mistake[MISTAKE_COUNT], by_epsilon[EPSILONS], best = INFINITY;
    enum pass pass = suspect->reference->inputs->of->pass;
    int round_epsilons = pass == PASS_FORWARD ? ROUND_EPSILONS : 0;
    int epsilons =
        round_epsilons && variances_differ(suspect->reference) ? EPSILONS : round_epsilons;
    for (int i = 0; i < MISTAKE_COUNT; i++) {
        by_mistake[i] = mistakes[i].pass == pass
                            ? units_left(guess, mistakes[i].make, mistakes[i].variants, FIT_UNITS)
                            : INFINITY;
        best = fmin(best, by_mistake[i]);
    }
    for (int i = 0; i < epsilons; i++) {
        guess.epsilon = epsilon_number(i);
        best = fmin(best, by_epsilon[i] = units_left(guess, other_epsilon, 1, FIT_UNITS));
    }
    /* All that come near the best are as good as it, and it must be far better than no mistake. */
    double bar = fmin(1.5 * best + 2, FIT_UNITS);
    text[0] = '\0';
    if (units_left(guess, no_mistake, 1, INFINITY) <= 4 * bar)
        return;
    int fits = 0, epsilon = 0;
    for (int i = 0; i < MISTAKE_COUNT; i++) {
        /* Where a bias is 0, ignoring it as well is no other mistake. */
        bool same_again = mistakes[i].make == no_weights && fits > 0;
        if (by_mistake[i] <= bar && !same_again && fits++ == 0)
            snprintf(text, size, "%s", mistakes[i].text);
    }
    while (epsilon < epsilons && by_epsilon[epsilon] > bar)
        epsilon++;
    if (epsilon < (fits ? round_epsilons : epsilons) && fits++ == 0)
        snprintf(text, size,
                 epsilon ? "it uses an epsilon of %.3g, and not %g" : "epsilon is left out",
                 epsilon_number(epsilon), suspect->reference->inputs->problem.epsilon);
    if (fits > 1)
        text[0] = '\0';
}
