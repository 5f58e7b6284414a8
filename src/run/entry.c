#include "run/entry.h"

#include "result/standing.h"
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

static void take_offer(const char *candidate, void *context) {
    struct offers *offers = context;
    offers->complete = row_add_candidate(offers->row, candidate) && offers->complete;
}

bool entry_gather(struct entry *entry, offer_list *list, struct error *err) {
    struct offers offers = {entry->row, true};
    if (list) {
        innorm_tensors tensors;
        struct innorm_job job = entry_job(entry, &tensors);
        worker_step(entry->stage->worker, entry->slot, PHASE_PREPARE);
        list(&job, take_offer, &offers);
    }
    return offers.complete || FAIL(err, "out of memory");
}

static bool is_better(const struct contender *next, const struct contender *best) {
    static const int rank[ROW_STATUS_COUNT] = {
        [ROW_OK] = 4, [ROW_WRONG] = 3, [ROW_CRASHED] = 2, [ROW_SKIPPED] = 1};
    if (!best)
        return true;
    if (next->status != best->status)
        return rank[next->status] > rank[best->status];
    return next->status == ROW_OK && next->timing.median_us < best->timing.median_us;
}

void entry_note_candidate(struct candidate_result *candidate, const struct contender *contender) {
    candidate->status = contender->status;
    if (contender->status != ROW_OK)
        text_set(&candidate->reason, "%s", contender->reason.text);
    if (contender->output.exists)
        candidate->error_units = contender->output.verdict.error_units;
    if (contender->timing.sample_count)
        candidate->median_us = contender->timing.median_us;
}

static bool try_candidate(struct entry *entry, struct candidate_result *candidate,
                          struct error *err) {
    bool timed = !entry->stage->options->check_only && entry->row->candidate_count > 1;
    struct contender *contender;
    bool ok = contender_prepare(&contender, entry, candidate ? candidate->name : NULL, err);
    ok = ok && trial_first(contender, err);
    /* Any of a plugin's candidates may stand in another run, so each is probed. */
    if (entry->plugin && entry->row->candidate_count > 1)
        ok = ok && probe_contenders(&contender, 1, err);
    ok = ok && (!timed || sample_in_turns(&contender, 1, SAMPLE_TO_CHOOSE, err));
    if (ok && candidate)
        entry_note_candidate(candidate, contender);
    if (ok && is_better(contender, entry->best)) {
        contender_free(entry->best);
        entry->best = contender;
    } else {
        contender_free(contender);
    }
    return ok;
}

bool entry_choose(struct entry *entry, struct error *err) {
    if (!entry_gather(entry, entry->provider->candidates, err))
        return false;
    size_t count = entry->row->candidate_count;
    if (count == 0 && !try_candidate(entry, NULL, err))
        return false;
    bool profile = entry->stage->options->profile;
    for (size_t i = 0; i < count; i++) {
        struct candidate_result *candidate = &entry->row->candidates[i];
        if (profile && entry->best && entry->best->status == ROW_OK) {
            candidate->status = ROW_SKIPPED;
            text_set(&candidate->reason, "--profile stops at the first that is right");
        } else if (!try_candidate(entry, candidate, err)) {
            return false;
        }
    }

    /* The dump and the baseline take the output of the candidate that stands. */
    bool is_baseline = strcmp(entry->name, PROVIDER_BASELINE) == 0;
    if (count > 1 && !profile && (is_baseline || entry->stage->options->dump_dir) &&
        !trial_launch(entry->best, err))
        return false;
    worker_step(entry->stage->worker, entry->slot, PHASE_JUDGE);
    return !is_baseline || entry->best->status != ROW_OK || stage_keep_baseline(entry->stage, err);
}

static void report_detail(const struct contender *best, struct row *row) {
    const struct innorm_provider *provider = best->entry->provider;
    char text[512] = "";
    if (best->prepared && provider->describe) {
        innorm_tensors tensors = contender_tensors(best, 0);
        contender_step(best, PHASE_RELEASE);
        provider->describe(best->setup.state, &tensors, text, sizeof text - 1);
    }
    if (text[0] || (best->prepared && best->job.candidate))
        text_set(&row->detail, "%s", text[0] ? text : best->job.candidate);
}

static void report_notes(const struct contender *best, struct row *row) {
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

void entry_report(struct entry *entry) {
    struct contender *best = entry->best;
    struct row *row = entry->row;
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
    if (entry->tuning)
        text_set(&row->tuning, "%s", entry->tuning);
    report_detail(best, row);
    report_notes(best, row);
    if (entry->stage->options->check_only)
        return;
    row->timing = best->timing;
    best->timing = (struct timing){0};
}
