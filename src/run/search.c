#include "run/search.h"

#include "result/tunings.h"
#include "run/entry.h"
#include "run/sampling.h"
#include "run/trial.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The first timing is too brief to tell the fastest few apart, so they are timed again in turns. */
enum { FINALISTS = 4 };

/* The least, over the judged instances, of the terms of an error unit that no element lacks. */
static double least_terms(const struct reference *reference) {
    const struct inputs *inputs = reference->inputs;
    double least = INFINITY;
    for (int64_t i = 0; i < inputs->problem.n * inputs->problem.c; i++) {
        const struct instance *instance = &reference->instances[i];
        int64_t c = i % inputs->problem.c;
        double scale = inputs->scale ? fabsf(inputs->scale[c]) : 1;
        double bias = inputs->bias ? fabsf(inputs->bias[c]) : 0;
        if (instance->judged)
            least = fmin(least, scale * (1 + fabs(instance->mean) * instance->rstd) + bias);
    }
    return isfinite(least) ? least : 0;
}

/* Keeps the planner's judged output on the device, and returns the memory that holds it. Another
 * output may differ from it by the error units that it left unspent. */
static bool anchor(struct entry *entry, struct entry *planner, void **kept, struct error *err) {
    struct stage *stage = entry->stage;
    if (!planner)
        return true;
    if (!trial_launch(planner->best, err))
        return false;
    struct device_span y = region_body(buffers_region(&stage->buffers, TENSOR_Y, 0));
    *kept = planner->best->status == ROW_OK ? arena_take(&stage->worker->arena, y.bytes) : NULL;
    if (!*kept)
        return true;
    stage->device->ops->copy(stage->device, (struct device_span){*kept, y.bytes}, y.data);
    double unspent = case_tolerance(stage->of, entry->name) - planner->judged.verdict.error_units;
    entry->anchor = (struct device_nearness){
        .known = *kept,
        .elements = (size_t)innorm_stored_elements(&stage->inputs.problem),
        .dtype = stage->inputs.problem.output_dtype,
        .absolute = (float)(unspent * 0x1p-24 * least_terms(&stage->reference)),
        .relative = (float)(unspent * 0x1p-24),
    };
    return true;
}

static bool prepare_shape(struct contender **made, struct entry *entry, const char *shape,
                          struct error *err) {
    entry->tuning = shape;
    return contender_prepare(made, entry, NULL, err);
}

static bool screen(struct entry *entry, struct candidate_result *candidate, struct error *err) {
    struct contender *contender;
    bool ok = prepare_shape(&contender, entry, candidate->name, err) &&
              trial_first(contender, err) && sample_in_turns(&contender, 1, SAMPLE_TO_SCREEN, err);
    if (ok)
        entry_note_candidate(candidate, contender);
    contender_free(contender);
    return ok;
}

static bool screen_all(struct entry *entry, struct entry *planner, struct error *err) {
    void *kept = NULL;
    bool ok = anchor(entry, planner, &kept, err);
    for (size_t i = 0; ok && i < entry->row->candidate_count; i++)
        ok = screen(entry, &entry->row->candidates[i], err);
    arena_give_back(&entry->stage->worker->arena, kept);
    entry->anchor.known = NULL;
    /* What the host judged is worth remembering; what was only found near is not. */
    entry->judged = planner ? planner->judged : (struct judged){0};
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

static bool play_off(struct entry *entry, struct error *err) {
    struct row *row = entry->row;
    struct contender *finalists[FINALISTS] = {0};
    size_t count = 0;
    bool ok = true;
    rank(row->candidates, row->candidate_count);
    for (; ok && count < FINALISTS && count < row->candidate_count &&
           row->candidates[count].status == ROW_OK;
         count++)
        ok = prepare_shape(&finalists[count], entry, row->candidates[count].name, err);
    ok = ok && (count == 0 || sample_in_turns(finalists, count, SAMPLE_TO_CHOOSE, err));
    for (size_t i = 0; i < count; i++) {
        if (ok)
            entry_note_candidate(&row->candidates[i], finalists[i]);
        contender_free(finalists[i]);
    }
    rank(row->candidates, count);
    return ok;
}

/* Goes down the ranking until a shape passes the full check. If none does, a failure stands. */
static bool judge_winner(struct entry *entry, struct error *err) {
    struct row *row = entry->row;
    for (size_t i = 0; i < row->candidate_count; i++) {
        struct candidate_result *candidate = &row->candidates[i];
        if (entry->best && candidate->status != ROW_OK)
            continue;
        contender_free(entry->best);
        if (!prepare_shape(&entry->best, entry, candidate->name, err) ||
            !trial_first(entry->best, err))
            return false;
        entry_note_candidate(candidate, entry->best);
        if (entry->best->status == ROW_OK)
            break;
    }
    return true;
}

static bool leave_to_planner(struct entry *entry, struct error *err) {
    contender_free(entry->best);
    entry->best = NULL;
    entry->tuning = NULL;
    return entry_choose(entry, err);
}

static bool none_applies(const struct row *row) {
    for (size_t i = 0; i < row->candidate_count; i++)
        if (row->candidates[i].status != ROW_UNSUPPORTED)
            return false;
    return true;
}

bool search_shapes(struct entry *entry, struct entry *planner, struct error *err) {
    if (!entry_gather(entry, entry->provider->tunings, err))
        return false;
    if (entry->row->candidate_count > 0 && !screen_all(entry, planner, err))
        return false;
    if (!none_applies(entry->row))
        return play_off(entry, err) && judge_winner(entry, err);
    row_drop_candidates(entry->row);
    row_add_note(entry->row, "there is no launch shape to try, so the planner's choice ran");
    return leave_to_planner(entry, err);
}

bool search_use_saved(struct entry *entry, struct error *err) {
    const struct tunings *tunings = entry->stage->options->tunings;
    if (!tunings || strcmp(tunings->provider, entry->name) != 0)
        return entry_choose(entry, err);
    const char *shape = entry->tuning = tunings_find(tunings, entry->stage->of->id);
    if (!entry_choose(entry, err))
        return false;
    bool refused = shape && entry->best->status == ROW_UNSUPPORTED;
    char *note = NULL;
    if (refused)
        text_set(&note, "the saved shape no longer fits (%s), so the planner's choice ran",
                 entry->best->reason.text);
    else if (shape)
        text_set(&note, "ran the saved shape %s", shape);
    row_add_note(entry->row, note ? note : "no shape is saved, so the planner's choice ran");
    free(note);
    return !refused || leave_to_planner(entry, err);
}
