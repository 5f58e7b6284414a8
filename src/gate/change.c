#include "gate/change.h"

#include "gate/spread.h"
#include "result/rank.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

/* No smaller change counts, whatever its share: it is about what one launch's overhead moves by. */
static const double floor_us = 0.4;

static const double false_alarm_rate = 0.05, false_pass_rate = 0.05;

const char *change_name(enum change change) {
    static const char *const names[CHANGE_COUNT] = {
        [CHANGE_BROKEN] = "no longer right",
        [CHANGE_SLOWER] = "slower",
        [CHANGE_MISSING] = "missing",
        [CHANGE_NOISY] = "too noisy",
        [CHANGE_FASTER] = "faster",
        [CHANGE_NEW] = "new",
        [CHANGE_SAME] = "same",
    };
    return names[change];
}

/* One false alarm fails the gate, so the rows share that rate. A pass needs every row cleared, so
 * they need not share the other. But a row has several tries: two in ceiling_of(), for each time
 * that it is measured. */
void change_rule_allow_for(struct change_rule *rule, size_t row_count) {
    rule->z_shown = normal_quantile(false_alarm_rate / fmax((double)row_count, 1));
    rule->z_ruled_out = normal_quantile(false_pass_rate / (2 * (1 + COMPARE_MOST_RETRIES)));
}

struct evidence {
    double measured; /* the ratio of the two medians */
    double limit;    /* the largest ratio that passes */
    /* In logarithms, how far the ratio must be from a limit to show a change, or rule one out. */
    double to_show, to_rule_out;
    struct spread base_samples, new_samples;
};

static void add_note(struct compared_row *row, const char *note) {
    text_append(&row->note, "; ", note);
}

static struct case_pair pair_of(const struct compared_row *row) {
    return (struct case_pair){row->base_case, row->new_case};
}

static bool is_one_measurement(const struct timing *a, const struct timing *b) {
    return a->median_us == b->median_us && a->sample_count == b->sample_count &&
           (!a->sample_count ||
            memcmp(a->samples_us, b->samples_us, a->sample_count * sizeof *a->samples_us) == 0);
}

/* Of all that the machine may have done, this is what leaves the least for the code to explain. */
static double machine_factor(const struct compared_row *row, const struct change_rule *rule) {
    if (rule->versus)
        return 1;
    if (rule->by_vs_copy)
        return row_time(&row->new_case->copy) / row_time(&row->base_case->copy);
    struct factor_range range = machine_factors(&rule->machine, pair_of(row), row->base_us);
    return fmin(fmax(row->new_us / row->base_us, range.least), range.most);
}

static double copy_margin(const struct compared_row *row, const struct change_rule *rule,
                          double z) {
    struct spread base_copy = spread_of(&row->base_case->copy.timing);
    struct spread new_copy = spread_of(&row->new_case->copy.timing);
    return hypot(spread_margin(&base_copy, &new_copy, z), z * rule->machine.drift);
}

static double row_margin(const struct compared_row *row, const struct change_rule *rule,
                         const struct evidence *evidence, double z) {
    double margin = hypot(spread_margin(&evidence->base_samples, &evidence->new_samples, z),
                          z * rule->machine.drift);
    return rule->by_vs_copy ? hypot(margin, copy_margin(row, rule, z)) : margin;
}

/* The largest ratio left open. The row's own ratio gives the code the benefit of every doubt about
 * the machine, which a pass must not: a row that leans on its copy takes on the copy's error. */
static double ceiling_of(const struct compared_row *row, const struct change_rule *rule,
                         const struct evidence *evidence) {
    double margin = evidence->to_rule_out, ceiling = row->ratio * exp(margin);
    if (rule->versus || rule->by_vs_copy)
        return ceiling;
    struct credit credit = machine_credit(&rule->machine, pair_of(row), row->base_us);
    double alone = exp(margin) / credit.launches;
    double leaning = exp(hypot(margin, copy_margin(row, rule, rule->z_ruled_out))) / credit.in_all;
    return fmax(ceiling, evidence->measured * fmin(alone, leaning));
}

static double limit_over(const struct compared_row *row, double time_us) {
    return 1 + fmax(row->threshold / 100, floor_us / time_us);
}

static struct evidence weigh(struct compared_row *row, const struct change_rule *rule) {
    struct evidence evidence = {
        .measured = row->new_us / row->base_us,
        .limit = limit_over(row, row->base_us),
        .base_samples = spread_of(&row->base_row->timing),
        .new_samples = spread_of(&row->new_row->timing),
    };
    row->ratio = evidence.measured / machine_factor(row, rule);
    evidence.to_show = row_margin(row, rule, &evidence, rule->z_shown);
    evidence.to_rule_out = row_margin(row, rule, &evidence, rule->z_ruled_out);
    if (isfinite(evidence.to_show)) {
        row->low = row->ratio / exp(evidence.to_show);
        row->high = ceiling_of(row, rule, &evidence);
    }
    return evidence;
}

/* Interference only adds time, so slower code must be slower in its fastest sample too. */
static const char *doubt_of_slower(const struct compared_row *row, const struct change_rule *rule,
                                   const struct evidence *evidence) {
    const char *disturbance = machine_disturbance(&rule->machine, pair_of(row), row->new_row);
    if (disturbance)
        return disturbance;
    double at_best = row->ratio * evidence->new_samples.fastest_us / row->new_us;
    if (rule->machine.gpu && evidence->new_samples.erratic && at_best <= evidence->limit)
        return "its samples are erratic, and the fastest is not slower";
    return NULL;
}

static const char *doubt_of_passing(const struct compared_row *row, const struct change_rule *rule,
                                    const struct evidence *evidence) {
    const struct machine *machine = &rule->machine;
    if (!isfinite(evidence->to_show))
        return "too few samples";
    if (row->high > evidence->limit)
        return exp(evidence->to_rule_out) > evidence->limit
                   ? "the noise alone is more than the threshold"
                   : "the interval reaches to both sides of the threshold";
    if (rule->versus || rule->by_vs_copy)
        return NULL;
    const char *disturbance = machine_disturbance(machine, pair_of(row), row->new_row);
    if (evidence->measured > evidence->limit && disturbance)
        return disturbance;
    /* Other load can make a CPU's copy several times slower, and leave a kernel as it was. */
    if (evidence->measured > evidence->limit && !machine->gpu &&
        machine_credit(machine, pair_of(row), row->base_us).in_all >
            evidence->measured * evidence->limit)
        return "the copy slowed much more, so it does not explain this row";
    if (evidence->measured > evidence->limit && machine_peers_disagree(machine, pair_of(row)))
        return "the copy slowed too, but no peer did";
    double expected = machine->scale + machine->offset_us / row->base_us;
    if (machine->copies >= 3 && machine->scale < 1 && !row->peer &&
        fmin(row->ratio, evidence->measured) / expected * exp(evidence->to_rule_out) >
            evidence->limit)
        return "the machine is faster and this row is not, which may hide a regression";
    return NULL;
}

static enum change judge_times(struct compared_row *row, const struct change_rule *rule) {
    struct evidence evidence = weigh(row, rule);
    if (isnan(row->ratio)) {
        add_note(row, "there is no copy time to compare by");
        return CHANGE_NOISY;
    }
    if (row->ratio == 1 && is_one_measurement(&row->base_row->timing, &row->new_row->timing))
        return CHANGE_SAME;
    if (!rule->by_vs_copy && fabs(evidence.measured / row->ratio - 1) >= 0.03) {
        char note[80];
        snprintf(note, sizeof note, "measured %.3gx, of which the machine explains %.3gx",
                 evidence.measured, evidence.measured / row->ratio);
        add_note(row, note);
    }
    bool slower = row->low > evidence.limit;
    const char *doubt = (slower ? doubt_of_slower : doubt_of_passing)(row, rule, &evidence);
    if (doubt) {
        add_note(row, doubt);
        return CHANGE_NOISY;
    }
    if (slower)
        return CHANGE_SLOWER;
    if (row->ratio > 1 + row->threshold / 100)
        add_note(row, "past the threshold, but by less than the 0.4 us that counts");
    bool faster = row->ratio * exp(evidence.to_show) * limit_over(row, row->new_us) < 1;
    return faster ? CHANGE_FASTER : CHANGE_SAME;
}

/* A time that memory does not allow wins nothing and clears nothing, but it can still lose. */
static void doubt_implausible(struct compared_row *row, const struct change_rule *rule) {
    if (row->base_row && row->base_row->implausible) {
        add_note(row, rule->versus ? "the first is faster than memory allows"
                                   : "in the base, it is faster than memory allows");
        if (rule->versus && row->change != CHANGE_FASTER)
            row->change = CHANGE_NOISY;
    }
    if (row->new_row->implausible) {
        add_note(row, "it is faster than memory allows, so it may be skipping work");
        if (row->change != CHANGE_SLOWER)
            row->change = CHANGE_NOISY;
    }
}

static void note_status(struct compared_row *row, const struct row *side) {
    if (side && side->status != ROW_OK)
        text_set(&row->note, "%s%s%s%s", side == row->base_row ? "in the base, " : "",
                 row_status_name(side->status), side->reason ? ": " : "",
                 side->reason ? side->reason : "");
}

static void note_detail(struct compared_row *row) {
    const char *before = row->base_row->detail, *after = row->new_row->detail;
    if (before && after && strcmp(before, after) != 0)
        text_set(&row->note, "%s%sdetail was \"%s\", and is \"%s\"", row->note ? row->note : "",
                 row->note ? "; " : "", before, after);
}

void change_judge(struct compared_row *row, const struct change_rule *rule) {
    row->ratio = row->low = row->high = NAN;
    if (row->new_row && row_is_faulty(row->new_row)) {
        row->change = CHANGE_BROKEN;
        note_status(row, row->new_row);
    } else if (!row->new_row || isnan(row->new_us)) {
        row->change = CHANGE_MISSING;
        note_status(row, row->new_row);
    } else if (!row->base_row || isnan(row->base_us)) {
        row->change = CHANGE_NEW;
        note_status(row, row->base_row);
        doubt_implausible(row, rule);
    } else {
        row->change = judge_times(row, rule);
        doubt_implausible(row, rule);
        if (!rule->versus)
            note_detail(row);
    }
}
