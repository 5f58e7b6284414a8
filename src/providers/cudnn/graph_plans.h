/* The ways in which cuDNN's heuristics would run a graph. */
#ifndef PROVIDERS_CUDNN_GRAPH_PLANS_H
#define PROVIDERS_CUDNN_GRAPH_PLANS_H

#include "providers/cudnn/graph_norm.h"

enum { GRAPH_MAX_PLANS = 16 };

struct graph_choice {
    char name[160]; /* "inference, engine 3, knobs 1=2 7=0" */
    int64_t engine;
    cudnnBackendDescriptor_t config;
};

struct graph_choices {
    struct graph_choice items[GRAPH_MAX_PLANS];
    int count;
};

/* At most `most` distinct ones, in cuDNN's order. It compiles nothing. Where there are none, the
 * backend's status says why. */
void graph_list_choices(struct graph_norm *norm, int most, struct graph_choices *choices);

/* This is the slow step. */
cudnnBackendDescriptor_t graph_compile(struct graph_norm *norm, const struct graph_choice *choice,
                                       size_t *workspace_bytes);

#endif
