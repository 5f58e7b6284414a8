#include "gate/outcome.h"

#include "result/merge.h"
#include "result/stats.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

bool runs_can_be_compared(const struct result *base_run, const struct result *new_run,
                          const struct compare_options *options, struct error *why) {
    if (!base_run->complete || !new_run->complete)
        return FAIL(why, "%s is incomplete",
                    base_run->complete ? options->new_label : options->base_label);
    struct error difference;
    return options->by_vs_copy || results_comparable(base_run, new_run, &difference) ||
           FAIL(why, "%s; make a new baseline, or compare --by vs_copy", difference.text);
}

static bool row_fails(const struct compared_row *row, const struct compare_options *options) {
    if (row->change == CHANGE_BROKEN)
        return !row->peer || options->strict;
    if (row->change == CHANGE_MISSING)
        return !row->peer && !options->allow_missing;
    return !row->peer && (row->change == CHANGE_SLOWER || row->change == CHANGE_NOISY);
}

/* Times that cannot be compared are not shown, but a wrong result is wrong on any machine. */
static void keep_broken_rows(struct comparison *comparison) {
    size_t kept = 0;
    for (size_t i = 0; i < comparison->row_count; i++) {
        if (comparison->rows[i].change == CHANGE_BROKEN)
            comparison->rows[kept++] = comparison->rows[i];
        else
            free(comparison->rows[i].note);
    }
    comparison->row_count = kept;
}

static bool is_implausible(const struct row *row) {
    return row && row->implausible;
}

struct tally {
    size_t paired, own, own_paired; /* rows timed on both sides; not peers'; both */
    size_t failing[CHANGE_COUNT];
    const struct compared_row *worst[CHANGE_COUNT]; /* of those that fail */
};

static struct tally tally_rows(struct comparison *comparison,
                               const struct compare_options *options) {
    struct tally tally = {0};
    struct geomean mean = {0};
    for (size_t i = 0; i < comparison->row_count; i++) {
        struct compared_row *row = &comparison->rows[i];
        bool paired = !isnan(row->ratio);
        tally.paired += paired;
        tally.own += !row->peer;
        tally.own_paired += paired && !row->peer;
        comparison->counts[row->change]++;
        if ((comparison->versus || !row->peer) && !is_implausible(row->base_row) &&
            !is_implausible(row->new_row))
            geomean_add(&mean, row->ratio);
        row->fails = !comparison->versus && row_fails(row, options);
        const struct compared_row **worst = &tally.worst[row->change];
        tally.failing[row->change] += row->fails;
        if (row->fails && (!*worst || row->ratio > (*worst)->ratio))
            *worst = row;
    }
    comparison->geomean = geomean_value(&mean);
    return tally;
}

static enum outcome blame(char **summary, const struct tally *tally, enum change change) {
    static const struct {
        enum outcome outcome;
        const char *heading, *advice;
    } kinds[] = {
        [CHANGE_BROKEN] = {OUTCOME_BROKEN, "failed", ""},
        [CHANGE_SLOWER] = {OUTCOME_REGRESSED, "regression", ""},
        [CHANGE_MISSING] = {OUTCOME_REGRESSED, "failed", "; --allow-missing forgives that"},
        [CHANGE_NOISY] = {OUTCOME_UNDECIDED, "undecided", "; run it again"},
    };
    const struct compared_row *row = tally->worst[change];
    size_t count = tally->failing[change];
    char ratio[32] = "";
    if (!isnan(row->ratio))
        snprintf(ratio, sizeof ratio, " at %.3gx", row->ratio);
    const char *advice = change == CHANGE_NOISY && is_implausible(row->new_row)
                             ? "; it is faster than memory allows"
                             : kinds[change].advice;
    text_set(summary, "%s: %zu %s %s%s %s on %s%s%s", kinds[change].heading, count,
             count == 1 ? "row is" : "rows are", change_name(change),
             count == 1 ? ":" : ", such as", row->provider, row->id, ratio, advice);
    return kinds[change].outcome;
}

static enum outcome refuse(char **summary, const char *why) {
    text_set(summary, "cannot compare: %s", why);
    return OUTCOME_INCOMPARABLE;
}

static const struct case_result *first_mismatch(const struct result *run,
                                                const struct compare_options *options) {
    for (const struct case_result *c = run->cases; c < run->cases + run->case_count; c++)
        if (c->mismatch && (!options->selects || options->selects(options->context, c, NULL)))
            return c;
    return NULL;
}

static enum outcome decide_gate(struct comparison *comparison, const struct tally *tally,
                                const struct compare_options *options, const char *refusal) {
    char **summary = &comparison->summary;
    if (tally->worst[CHANGE_BROKEN])
        return blame(summary, tally, CHANGE_BROKEN);
    const struct case_result *mismatched = first_mismatch(comparison->new_run, options);
    if (mismatched) {
        text_set(summary, "failed: %s: %s", case_text(mismatched, "id"), mismatched->mismatch);
        return OUTCOME_BROKEN;
    }
    if (refusal || tally->paired == 0)
        return refuse(summary, refusal ? refusal : "the runs have no timed row in common");
    if (tally->worst[CHANGE_SLOWER])
        return blame(summary, tally, CHANGE_SLOWER);
    if (tally->worst[CHANGE_MISSING])
        return blame(summary, tally, CHANGE_MISSING);
    if (tally->own > 0 && tally->own_paired == 0)
        return refuse(summary, "the runs have only peers' rows in common");
    if (tally->worst[CHANGE_NOISY])
        return blame(summary, tally, CHANGE_NOISY);
    text_set(summary, "passed: no regression in the %zu row%s", tally->own_paired,
             tally->own_paired == 1 ? " that gates" : "s that gate");
    return OUTCOME_PASS;
}

static enum outcome decide_versus(struct comparison *comparison, const struct tally *tally) {
    if (tally->paired == 0)
        return refuse(&comparison->summary, "no case has a correct, timed row of both providers");
    const size_t *counts = comparison->counts;
    text_set(&comparison->summary, "%s wins %zu, %s wins %zu, %zu tied, %zu too noisy",
             comparison->base_label, counts[CHANGE_SLOWER], comparison->new_label,
             counts[CHANGE_FASTER], counts[CHANGE_SAME], counts[CHANGE_NOISY]);
    return OUTCOME_PASS;
}

bool outcome_decide(struct comparison *comparison, const struct compare_options *options,
                    const char *refusal) {
    if (refusal)
        keep_broken_rows(comparison);
    struct tally tally = tally_rows(comparison, options);
    comparison->outcome = comparison->versus ? decide_versus(comparison, &tally)
                                             : decide_gate(comparison, &tally, options, refusal);
    return comparison->summary;
}
