#include "run/participant.h"

#include "result/rank.h"
#include "run/capture.h"
#include "run/probing.h"
#include "run/sampling.h"
#include "run/trial.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct offers {
    struct row *row;
    bool complete;
};

static void take_offer(const char *name, void *context) {
    struct offers *offers = context;
    offers->complete = row_add_candidate(offers->row, name) && offers->complete;
}

bool participant_gather(struct participant *participant, offer_list *list, struct error *err) {
    struct offers offers = {participant->row, true};
    if (list) {
        innorm_tensors tensors;
        struct innorm_job job = participant_job(participant, &tensors);
        runner_step(participant->workload->runner, participant->slot, PHASE_PREPARE);
        list(&job, take_offer, &offers);
    }
    return offers.complete || FAIL(err, "out of memory");
}

static bool is_better(const struct candidate *next, const struct candidate *best) {
    static const int rank[ROW_STATUS_COUNT] = {
        [ROW_OK] = 4, [ROW_WRONG] = 3, [ROW_CRASHED] = 2, [ROW_SKIPPED] = 1};
    if (!best)
        return true;
    if (next->status != best->status)
        return rank[next->status] > rank[best->status];
    return next->status == ROW_OK && next->timing.median_us < best->timing.median_us;
}

void participant_note_candidate(struct candidate_result *offer, const struct candidate *candidate) {
    offer->status = candidate->status;
    if (candidate->status != ROW_OK)
        text_set(&offer->reason, "%s", candidate->reason.text);
    if (candidate->output.exists)
        offer->error_units = candidate->output.verdict.error_units;
    if (candidate->timing.sample_count)
        offer->median_us = candidate->timing.median_us;
}

static bool try_candidate(struct participant *participant, struct candidate_result *offer,
                          struct error *err) {
    bool timed =
        !participant->workload->options->check_only && participant->row->candidate_count > 1;
    struct candidate *candidate;
    bool ok = candidate_prepare(&candidate, participant, offer ? offer->name : NULL, err);
    ok = ok && trial_first(candidate, err);
    /* Any of a plugin's candidates may stand in another run, so each is probed. */
    if (participant->plugin && participant->row->candidate_count > 1)
        ok = ok && probe_candidates(&candidate, 1, err);
    ok = ok && (!timed || sample_in_turns(&candidate, 1, SAMPLE_TO_CHOOSE, err));
    if (ok && offer)
        participant_note_candidate(offer, candidate);
    if (ok && is_better(candidate, participant->best)) {
        candidate_free(participant->best);
        participant->best = candidate;
    } else {
        candidate_free(candidate);
    }
    return ok;
}

bool participant_choose(struct participant *participant, struct error *err) {
    if (!participant_gather(participant, participant->provider->candidates, err))
        return false;
    size_t count = participant->row->candidate_count;
    if (count == 0 && !try_candidate(participant, NULL, err))
        return false;
    bool profile = participant->workload->options->profile;
    for (size_t i = 0; i < count; i++) {
        struct candidate_result *offer = &participant->row->candidates[i];
        if (profile && participant->best && participant->best->status == ROW_OK) {
            offer->status = ROW_SKIPPED;
            text_set(&offer->reason, "--profile stops at the first that is right");
        } else if (!try_candidate(participant, offer, err)) {
            return false;
        }
    }

    /* The dump and the baseline take the output of the candidate that stands. */
    bool is_baseline = participant->row->role == ROLE_BASELINE;
    if (count > 1 && !profile && (is_baseline || participant->workload->options->dump_dir) &&
        !trial_launch(participant->best, err))
        return false;
    runner_step(participant->workload->runner, participant->slot, PHASE_JUDGE);
    return !is_baseline || participant->best->status != ROW_OK ||
           workload_keep_baseline(participant->workload, err);
}

static void report_detail(const struct candidate *best, struct row *row) {
    const struct innorm_provider *provider = best->participant->provider;
    char text[512] = "";
    if (best->prepared && provider->describe) {
        innorm_tensors tensors = candidate_tensors(best, 0);
        candidate_step(best, PHASE_RELEASE);
        provider->describe(best->setup.state, &tensors, text, sizeof text - 1);
    }
    if (text[0] || (best->prepared && best->job.candidate))
        text_set(&row->detail, "%s", text[0] ? text : best->job.candidate);
}

static void report_notes(const struct candidate *best, struct row *row) {
    if (best->output.verdict.notes[0])
        row_add_note(row, best->output.verdict.notes);
    if (capture_note(best))
        row_add_note(row, capture_note(best));
    if (probes_were_dropped(best))
        row_add_note(row, "not probed: the host has too little memory");
    size_t faulty = 0;
    for (size_t i = 0; i < row->candidate_count; i++)
        faulty += candidate_is_faulty(&row->candidates[i]);
    if (faulty && best->status == ROW_OK) {
        char note[96];
        snprintf(note, sizeof note, "%zu of its %zu candidates failed the check", faulty,
                 row->candidate_count);
        row_add_note(row, note);
    }
}

void participant_report(struct participant *participant) {
    struct candidate *best = participant->best;
    struct row *row = participant->row;
    if (best->status != ROW_OK)
        row_fail(row, best->status, "%s", best->reason.text);
    if (best->output.exists) {
        row->error_units = best->output.verdict.error_units;
        row->max_abs_error = best->output.verdict.max_abs_error;
        row->max_diff_vs_cudnn = best->output.baseline_difference;
        row->probes = probe_names(best->probes);
        row->fragile = probe_names(best->fragile);
    }
    if (best->failed_probe)
        text_set(&row->probe, "%s", best->failed_probe);
    if (participant->tuning)
        text_set(&row->tuning, "%s", participant->tuning);
    report_detail(best, row);
    report_notes(best, row);
    if (participant->workload->options->check_only)
        return;
    row->timing = best->timing;
    best->timing = (struct timing){0};
}
