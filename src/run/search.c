#include "run/search.h"

#include "result/tunings.h"
#include "run/participant.h"
#include "run/sampling.h"
#include "run/trial.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The first timing is too brief to tell the fastest few apart, so they are timed again in turns. */
enum { FINALISTS = 4 };

static bool prepare_shape(struct candidate **made, struct participant *participant,
                          const char *shape, struct error *err) {
    participant->tuning = shape;
    return candidate_prepare(made, participant, NULL, err);
}

static bool screen(struct participant *participant, struct candidate_result *offer,
                   struct error *err) {
    struct candidate *candidate;
    bool ok = prepare_shape(&candidate, participant, offer->name, err) &&
              trial_first(candidate, err) && sample_in_turns(&candidate, 1, SAMPLE_TO_SCREEN, err);
    if (ok)
        participant_note_candidate(offer, candidate);
    candidate_free(candidate);
    return ok;
}

/* The failed come last. */
static int by_time(const void *a, const void *b) {
    const struct candidate_result *left = a, *right = b;
    double left_us = left->status == ROW_OK ? left->median_us : INFINITY;
    double right_us = right->status == ROW_OK ? right->median_us : INFINITY;
    return left_us == right_us ? strcmp(left->name, right->name) : left_us < right_us ? -1 : 1;
}

static void rank(struct candidate_result *candidates, size_t count) {
    qsort(candidates, count, sizeof *candidates, by_time);
}

static bool play_off(struct participant *participant, struct error *err) {
    struct row *row = participant->row;
    struct candidate *finalists[FINALISTS] = {0};
    size_t count = 0;
    bool ok = true;
    rank(row->candidates, row->candidate_count);
    for (; ok && count < FINALISTS && count < row->candidate_count &&
           row->candidates[count].status == ROW_OK;
         count++)
        ok = prepare_shape(&finalists[count], participant, row->candidates[count].name, err);
    ok = ok && (count == 0 || sample_in_turns(finalists, count, SAMPLE_TO_CHOOSE, err));
    for (size_t i = 0; i < count; i++) {
        if (ok)
            participant_note_candidate(&row->candidates[i], finalists[i]);
        candidate_free(finalists[i]);
    }
    rank(row->candidates, count);
    return ok;
}

/* Goes down the ranking until a shape passes the full check. If none does, a failure stands. */
static bool judge_winner(struct participant *participant, struct error *err) {
    struct row *row = participant->row;
    for (size_t i = 0; i < row->candidate_count; i++) {
        struct candidate_result *offer = &row->candidates[i];
        if (participant->best && offer->status != ROW_OK)
            continue;
        candidate_free(participant->best);
        if (!prepare_shape(&participant->best, participant, offer->name, err) ||
            !trial_first(participant->best, err))
            return false;
        participant_note_candidate(offer, participant->best);
        if (participant->best->status == ROW_OK)
            break;
    }
    return true;
}

static bool leave_to_planner(struct participant *participant, struct error *err) {
    candidate_free(participant->best);
    participant->best = NULL;
    participant->tuning = NULL;
    return participant_choose(participant, err);
}

static bool none_applies(const struct row *row) {
    for (size_t i = 0; i < row->candidate_count; i++)
        if (row->candidates[i].status != ROW_UNSUPPORTED)
            return false;
    return true;
}

bool search_shapes(struct participant *participant, struct error *err) {
    if (!participant_gather(participant, participant->provider->tunings, err))
        return false;
    for (size_t i = 0; i < participant->row->candidate_count; i++)
        if (!screen(participant, &participant->row->candidates[i], err))
            return false;
    if (!none_applies(participant->row))
        return play_off(participant, err) && judge_winner(participant, err);
    row_drop_candidates(participant->row);
    row_add_note(participant->row, "there is no launch shape to try, so the planner's choice ran");
    return leave_to_planner(participant, err);
}

bool search_use_saved(struct participant *participant, struct error *err) {
    const struct tunings *tunings = participant->workload->options->tunings;
    if (!tunings || strcmp(tunings->provider, participant->name) != 0)
        return participant_choose(participant, err);
    const char *shape = participant->tuning = tunings_find(tunings, participant->workload->of->id);
    if (!participant_choose(participant, err))
        return false;
    bool refused = shape && participant->best->status == ROW_UNSUPPORTED;
    char *note = NULL;
    if (refused)
        text_set(&note, "the saved shape no longer fits (%s), so the planner's choice ran",
                 participant->best->reason.text);
    else if (shape)
        text_set(&note, "ran the saved shape %s", shape);
    row_add_note(participant->row, note ? note : "no shape is saved, so the planner's choice ran");
    free(note);
    return !refused || leave_to_planner(participant, err);
}
