#include "providers/cudnn/graph_plans.h"

#include <stdio.h>
#include <string.h>

enum { MAX_CONFIGS = 64 };

/* cuDNN fills descriptors that the caller has made. */
static void name_knobs(struct backend *b, struct graph_choice *choice) {
    cudnnBackendDescriptor_t knobs[CUDNN_KNOB_TYPE_COUNTS];
    for (int i = 0; i < CUDNN_KNOB_TYPE_COUNTS; i++)
        knobs[i] = CREATE(b, KNOB_CHOICE);
    int64_t count = 0;
    GET(b, choice->config, ENGINECFG_KNOB_CHOICES, BACKEND_DESCRIPTOR, CUDNN_KNOB_TYPE_COUNTS,
        &count, knobs);
    for (int i = 0; i < innorm_min(count, CUDNN_KNOB_TYPE_COUNTS); i++) {
        cudnnBackendKnobType_t type = 0;
        int64_t value = 0;
        GET_ONE(b, knobs[i], KNOB_CHOICE_KNOB_TYPE, KNOB_TYPE, &type);
        GET_ONE(b, knobs[i], KNOB_CHOICE_KNOB_VALUE, INT64, &value);
        size_t used = strlen(choice->name);
        snprintf(choice->name + used, sizeof choice->name - used, "%s %d=%lld", i ? "" : ", knobs",
                 (int)type, (long long)value);
    }
}

static struct graph_choice choice_of(struct graph_norm *norm, cudnnBackendDescriptor_t config) {
    struct backend *b = &norm->backend;
    struct graph_choice choice = {.config = config};
    cudnnBackendDescriptor_t engine = CREATE(b, ENGINE);
    GET_ONE(b, config, ENGINECFG_ENGINE, BACKEND_DESCRIPTOR, &engine);
    GET_ONE(b, engine, ENGINE_GLOBAL_INDEX, INT64, &choice.engine);
    snprintf(choice.name, sizeof choice.name, "%s, engine %lld", norm->recipe->name,
             (long long)choice.engine);
    name_knobs(b, &choice);
    return choice;
}

static bool is_wanted(const struct graph_choices *choices, const struct graph_choice *choice,
                      int per_engine) {
    for (int i = 0; i < choices->count; i++) {
        if (strcmp(choices->items[i].name, choice->name) == 0)
            return false;
        per_engine -= choices->items[i].engine == choice->engine;
    }
    return per_engine > 0;
}

static void ask(struct graph_norm *norm, cudnnBackendHeurMode_t mode, int most, int per_engine,
                struct graph_choices *choices) {
    struct backend *b = &norm->backend;
    cudnnBackendDescriptor_t heuristics = CREATE(b, ENGINEHEUR);
    LINK(b, heuristics, ENGINEHEUR_OPERATION_GRAPH, norm->graph);
    SET(b, heuristics, ENGINEHEUR_MODE, HEUR_MODE, 1, &mode);
    FINALIZE(b, heuristics, mode == CUDNN_HEUR_MODE_A ? "heuristics A" : "fallback heuristics");
    int64_t count = 0;
    GET(b, heuristics, ENGINEHEUR_RESULTS, BACKEND_DESCRIPTOR, 0, &count, NULL);
    int64_t room = innorm_min(count, MAX_CONFIGS);
    cudnnBackendDescriptor_t configs[MAX_CONFIGS];
    for (int i = 0; i < room; i++)
        configs[i] = CREATE(b, ENGINECFG);
    if (room > 0)
        GET(b, heuristics, ENGINEHEUR_RESULTS, BACKEND_DESCRIPTOR, room, &count, configs);
    for (int i = 0; i < innorm_min(count, room) && choices->count < most; i++) {
        struct graph_choice choice = choice_of(norm, configs[i]);
        if (b->status == INNORM_OK && is_wanted(choices, &choice, per_engine))
            choices->items[choices->count++] = choice;
    }
}

void graph_list_choices(struct graph_norm *norm, int most, struct graph_choices *choices) {
    struct backend *b = &norm->backend;
    choices->count = 0;
    if (b->status != INNORM_OK)
        return;
    /* Engines differ far more than one engine's knobs do, so a place is kept for a second. Either
     * mode may refuse a graph that the other takes. */
    ask(norm, CUDNN_HEUR_MODE_A, most, (int)innorm_max(most - 1, 1), choices);
    innorm_status first = b->status;
    b->status = INNORM_OK;
    ask(norm, CUDNN_HEUR_MODE_FALLBACK, most, 1, choices);
    if (choices->count > 0)
        b->status = INNORM_OK;
    else if (first != INNORM_OK)
        b->status = first;
    else if (b->status == INNORM_OK)
        backend_check(b, CUDNN_STATUS_NOT_SUPPORTED, "cudnnBackendGetAttribute",
                      "ENGINEHEUR_RESULTS, empty");
}

cudnnBackendDescriptor_t graph_compile(struct graph_norm *norm, const struct graph_choice *choice,
                                       size_t *workspace_bytes) {
    struct backend *b = &norm->backend;
    cudnnBackendDescriptor_t plan = CREATE(b, EXECUTION_PLAN);
    SET(b, plan, EXECUTION_PLAN_HANDLE, HANDLE, 1, &norm->handle);
    LINK(b, plan, EXECUTION_PLAN_ENGINE_CONFIG, choice->config);
    FINALIZE(b, plan, "execution plan");
    int64_t bytes = 0;
    GET_ONE(b, plan, EXECUTION_PLAN_WORKSPACE_SIZE, INT64, &bytes);
    *workspace_bytes = (size_t)bytes;
    return plan;
}
