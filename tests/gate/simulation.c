#include "simulation.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

enum { SAMPLES = 25, ROUNDS = 4 };
static const double scatter = 0.005;         /* of a sample */
static const double drift = 0.007 / M_SQRT2; /* of a timing, so 0.7% between two processes */
static const double slow_launch_us = 0.35;   /* in half of all processes */
static const double row_over_copy = 1.4;

struct trial {
    struct scenario scenario;
    unsigned short seed[3];
    int slow_place;
    struct result base_run, new_run;
    bool suspect[SIMULATION_MOST_ROWS];
};

static void need(bool memory) {
    if (!memory) {
        fputs("out of memory\n", stderr);
        abort();
    }
}

static double normal(struct trial *trial) {
    double radius = sqrt(-2 * log(1 - erand48(trial->seed)));
    return radius * cos(2 * M_PI * erand48(trial->seed));
}

/* The copies take 2.5 to 150 us. From place 8 on, 5% of a row is more than the floor. */
enum { FIRST_OVER_FLOOR = 8 };
static double copy_time(int place) {
    return 2.5 * pow(60, place / (SIMULATION_MOST_ROWS - 1.0));
}

static void make_run(struct result *run, int rows) {
    *run = (struct result){.complete = true,
                           .environment = cJSON_Parse("{\"device_kind\": \"cuda\"}")};
    for (int i = 0; i < rows; i++) {
        char keys[32];
        snprintf(keys, sizeof keys, "{\"id\": \"%d\"}", i);
        struct case_result record;
        case_result_init(&record, cJSON_Parse(keys));
        need(case_result_add_row(&record, "ours", false) && result_add_case(run, &record));
    }
}

static void sample(struct trial *trial, struct timing *timing, double time_us, double launch_us) {
    double median_us = time_us * exp(drift * normal(trial)) + launch_us;
    timing->sample_count = 0;
    for (int i = 0; i < SAMPLES; i++)
        need(timing_add(timing, median_us * exp(scatter * normal(trial))));
}

/* One process. A run of few rows takes the sizes from the slow row's on. */
static void measure(struct trial *trial, struct result *run, bool suspects_only) {
    bool is_new = run == &trial->new_run;
    double machine = is_new ? 1 + trial->scenario.machine / 100 : 1;
    double launch_us = erand48(trial->seed) < 0.5 ? slow_launch_us : 0;
    for (int i = 0; i < trial->scenario.rows; i++) {
        if (suspects_only && !trial->suspect[i])
            continue;
        double copy_us = machine * copy_time((trial->slow_place + i) % SIMULATION_MOST_ROWS);
        double code = is_new && i == 0 ? 1 + trial->scenario.slowdown / 100 : 1;
        sample(trial, &run->cases[i].copy.timing, copy_us, launch_us);
        sample(trial, &run->cases[i].rows->timing, copy_us * row_over_copy * code, launch_us);
        need(case_result_derive(&run->cases[i]));
    }
}

static enum outcome judge(struct trial *trial) {
    struct compare_options options = {"base", "new", .threshold = COMPARE_DEFAULT_THRESHOLD};
    struct comparison comparison;
    need(compare_runs(&comparison, &trial->base_run, &trial->new_run, &options));
    for (size_t i = 0; i < comparison.row_count; i++)
        trial->suspect[i] = compared_row_is_suspect(&comparison.rows[i]);
    enum outcome outcome = comparison.outcome;
    comparison_free(&comparison);
    return outcome;
}

static enum outcome by_compare(struct trial *trial) {
    measure(trial, &trial->base_run, false);
    measure(trial, &trial->new_run, false);
    return judge(trial);
}

static enum outcome by_baseline(struct trial *trial) {
    enum outcome outcome = by_compare(trial);
    for (int retry = 0; retry < COMPARE_MOST_RETRIES && outcome != OUTCOME_PASS; retry++) {
        measure(trial, &trial->new_run, true);
        outcome = judge(trial);
    }
    return outcome;
}

static enum outcome by_rounds(struct trial *trial) {
    int seen[OUTCOME_UNDECIDED + 1] = {0};
    for (int round = 0; round < ROUNDS; round++) {
        enum outcome outcome = by_compare(trial);
        if (outcome != OUTCOME_UNDECIDED && ++seen[outcome] == 2)
            return outcome;
    }
    return OUTCOME_UNDECIDED;
}

struct chances simulate(struct scenario scenario, int trials) {
    static enum outcome (*const procedures[])(struct trial *) = {
        [BY_COMPARE] = by_compare, [BY_BASELINE] = by_baseline, [BY_ROUNDS] = by_rounds};
    struct trial trial = {.scenario = scenario, .seed = {1, 2, 3}};
    make_run(&trial.base_run, scenario.rows);
    make_run(&trial.new_run, scenario.rows);
    double seen[OUTCOME_UNDECIDED + 1] = {0};
    for (int i = 0; i < trials; i++) {
        trial.slow_place = FIRST_OVER_FLOOR + i % (SIMULATION_MOST_ROWS - FIRST_OVER_FLOOR);
        seen[procedures[scenario.procedure](&trial)]++;
    }
    result_free(&trial.base_run);
    result_free(&trial.new_run);
    return (struct chances){seen[OUTCOME_PASS] / trials, seen[OUTCOME_REGRESSED] / trials,
                            seen[OUTCOME_UNDECIDED] / trials};
}
