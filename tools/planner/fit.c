/* Fits the planner's weights to the measurements on standard input, and prints weights.c. With
 * --judge, it prints how the weights that it was built with choose, for each case.
 *
 * What is minimized is the time lost to a wrong choice, with each shape chosen the more often the
 * lower its estimate; and a little the estimates' error, which keeps them in microseconds. Gradient
 * descent works on the weights' logarithms, so that none turns negative. */
#include "measurements.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { STEPS = 1500, HELD_OUT_OF = 4, SHARES = 31 };
static const double ERROR_WEIGHT = 3, FIRST_RATE = 0.08;
static const double LEAST_WEIGHT = 0.002; /* from which one can still recover */
/* An estimate that is higher by this share makes a shape e times less likely. */
static const double FIRST_SOFTNESS = 0.04, LAST_SOFTNESS = 0.012;
static const double CLIFF = 1.85, LEAST_CLIFF_US = 3.4; /* copies, and the time of one */

typedef double weights_t[TERMS][FAMILIES];

static double estimate(weights_t weights, const struct timed_shape *shape, double parts[PARTS]) {
    memset(parts, 0, PARTS * sizeof *parts);
    for (int term = 0; term < TERMS; term++)
        parts[PART_OF_TERM[term]] += weights[term][shape->family] * shape->terms[term];
    return cost_of_parts(parts);
}

/* `pull` is the loss's slope against the logarithm of the shape's estimate. */
static void add_slopes(weights_t slopes, weights_t weights, const struct timed_shape *shape,
                       double pull) {
    double parts[PARTS], us = estimate(weights, shape, parts), busiest = us - parts[PART_EXPOSED];
    for (int term = 0; term < TERMS; term++) {
        enum cost_part part = PART_OF_TERM[term];
        double share = part == PART_EXPOSED ? 1 : parts[part] / busiest;
        slopes[term][shape->family] +=
            pull / us * share * share * weights[term][shape->family] * shape->terms[term];
    }
}

/* A rare bad choice is a cliff, which is worse than many slightly poor ones. So is any loss that
 * ends far behind a copy, unless the tensor is so small that every launch does. */
static double regret(const struct timed_case *c, size_t shape) {
    double us = c->shapes[shape].us, lost = log(us / c->best_us);
    double beyond =
        c->copy_us > LEAST_CLIFF_US ? log(us / fmax(c->best_us, CLIFF * c->copy_us)) : 0;
    return lost * (1 + fmin(24 * lost, 9)) + 12 * fmin(fmax(beyond, 0), 0.15);
}

static void add_case_slopes(weights_t slopes, weights_t weights, const struct timed_case *c,
                            double softness) {
    double logs[c->count], chances[c->count], parts[PARTS], lowest = INFINITY, total = 0, loss = 0;
    double stake =
        fmin(fmax(c->copy_us / 15, 1), 10); /* large tensors are few, and lose the most */
    for (size_t i = 0; i < c->count; i++)
        lowest = fmin(lowest, logs[i] = log(estimate(weights, &c->shapes[i], parts)));
    for (size_t i = 0; i < c->count; i++)
        total += chances[i] = exp((lowest - logs[i]) / softness);
    for (size_t i = 0; i < c->count; i++)
        loss += (chances[i] /= total) * regret(c, i);
    for (size_t i = 0; i < c->count; i++) {
        double us = c->shapes[i].us;
        double choice = chances[i] * (loss - regret(c, i)) / softness;
        double error = 2 * (logs[i] - log(us)) * c->best_us / us / (double)c->count;
        add_slopes(slopes, weights, &c->shapes[i], stake * (choice + ERROR_WEIGHT * error));
    }
}

static bool is_held_out(size_t index) {
    return index % HELD_OUT_OF == 0;
}

/* In fixed shares, so that the weights do not depend on the number of threads. */
static void add_all_slopes(weights_t slopes, weights_t weights, const struct measurements *all,
                           bool holds_out, double softness) {
    static weights_t shares[SHARES];
    memset(shares, 0, sizeof shares);
#pragma omp parallel for schedule(dynamic)
    for (size_t share = 0; share < SHARES; share++)
        for (size_t i = share; i < all->count; i += SHARES)
            if (all->cases[i].count > 0 && !(holds_out && is_held_out(i)))
                add_case_slopes(shares[share], weights, &all->cases[i], softness);
    for (int share = 0; share < SHARES; share++)
        for (int i = 0; i < TERMS * FAMILIES; i++)
            slopes[i / FAMILIES][i % FAMILIES] += shares[share][i / FAMILIES][i % FAMILIES];
}

/* Adam, with the rate falling to nothing. A weight that no measurement bears on ends as 0. */
static void fit(weights_t weights, const struct measurements *all, bool holds_out) {
    weights_t mean = {{0}}, square = {{0}};
    for (int i = 0; i < TERMS * FAMILIES; i++)
        weights[i / FAMILIES][i % FAMILIES] = i / FAMILIES == TERM_traffic ? 1 : 0.2;
    for (int step = 0; step < STEPS; step++) {
        double done = (double)step / STEPS;
        double softness = FIRST_SOFTNESS * pow(LAST_SOFTNESS / FIRST_SOFTNESS, done);
        weights_t slopes = {{0}};
        add_all_slopes(slopes, weights, all, holds_out, step < STEPS / 3 ? INFINITY : softness);
        for (int term = 0; term < TERMS; term++)
            for (int f = 0; f < FAMILIES; f++) {
                double slope = slopes[term][f];
                mean[term][f] += 0.1 * (slope - mean[term][f]);
                square[term][f] += 0.05 * (slope * slope - square[term][f]);
                double move = FIRST_RATE * (1 - done) * mean[term][f] / sqrt(square[term][f]);
                weights[term][f] =
                    square[term][f] > 0 ? fmax(weights[term][f] * exp(-move), LEAST_WEIGHT) : 0;
            }
    }
}

static double chosen_us(weights_t weights, const struct timed_case *c) {
    double lowest = INFINITY, us = NAN, parts[PARTS];
    for (size_t i = 0; i < c->count; i++) {
        double cost = estimate(weights, &c->shapes[i], parts);
        us = cost < lowest ? c->shapes[i].us : us;
        lowest = fmin(lowest, cost);
    }
    return us;
}

static void report(FILE *out, weights_t weights, const struct measurements *all, bool held_out) {
    double logs = 0, worst = 1, count = 0;
    for (size_t i = 0; i < all->count; i++) {
        if (all->cases[i].count == 0 || (held_out && !is_held_out(i)))
            continue;
        double ratio = chosen_us(weights, &all->cases[i]) / all->cases[i].best_us;
        logs += log(ratio);
        worst = fmax(worst, ratio);
        count++;
    }
    fprintf(out, "%.0f cases%s: the choice takes %.3f times the best shape, and at worst %.2f\n",
            count, held_out ? " held out of a trial fit" : "", exp(logs / count), worst);
}

static void print_weights(weights_t weights) {
#define NAME_OF(part, name) #name,
    static const char *const names[] = {COST_TERMS(NAME_OF)};
    puts("/* Written by `make fit`. A column is a family of model.h. */\n"
         "#include \"cost/model.h\"\n\n// clang-format off\n"
         "const float COST_WEIGHTS[TERMS][FAMILIES] = {");
    for (int term = 0; term < TERMS; term++) {
        printf("    [TERM_%s]%*s = {", names[term], 18 - (int)strlen(names[term]), "");
        for (int f = 0; f < FAMILIES; f++)
            printf("%7.3fF%s", weights[term][f], f + 1 < FAMILIES ? "," : "},\n");
    }
    puts("};\n// clang-format on");
}

static void judge(const struct measurements *all) {
    weights_t weights;
    for (int i = 0; i < TERMS * FAMILIES; i++)
        weights[i / FAMILIES][i % FAMILIES] = COST_WEIGHTS[i / FAMILIES][i % FAMILIES];
    printf("%-48s %9s %9s %9s\n", "case", "copy us", "best us", "chosen us");
    for (const struct timed_case *c = all->cases; c < all->cases + all->count; c++)
        printf("%-48s %9.2f %9.2f %9.2f\n", c->id, c->copy_us, c->best_us, chosen_us(weights, c));
    report(stdout, weights, all, false);
}

int main(int argc, char **argv) {
    bool judges = argc == 2 && strcmp(argv[1], "--judge") == 0;
    if (argc > 1 + judges) {
        fputs("usage: fit [--judge] < MEASUREMENTS\n", stderr);
        return EXIT_FAILURE;
    }
    struct measurements all;
    size_t bad_line = measurements_read(&all, stdin);
    bool readable = !bad_line && all.count > 0;
    weights_t weights;
    if (bad_line) {
        fprintf(stderr, "fit: line %zu is not as measure prints them\n", bad_line);
    } else if (!readable) {
        fputs("fit: there are no measurements on standard input\n", stderr);
    } else if (judges) {
        judge(&all);
    } else {
        fit(weights, &all, true);
        report(stderr, weights, &all, true);
        fit(weights, &all, false);
        report(stderr, weights, &all, false);
        print_weights(weights);
    }
    measurements_free(&all);
    return readable ? EXIT_SUCCESS : EXIT_FAILURE;
}
