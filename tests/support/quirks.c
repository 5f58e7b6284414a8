#include "support/quirks.h"

#include "problem.h"
#include "providers/builtin.h"

#include <math.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* Two checks, and two calls for the `fresh` probe. */
enum { WORKSPACE_BYTES = 100, CALLS_BEFORE_TIMING = 4 };

struct quirky {
    const char *quirk;
    const struct innorm_job *job;
    void *plan;
    void *plans_workspace;
    int calls;
};

static bool is(const struct quirky *q, const char *quirk) {
    return strcmp(q->quirk, quirk) == 0;
}

static void release(void *state) {
    struct quirky *q = state;
    provider_cpu.release(q->plan);
    free(q->plans_workspace);
    free(q);
}

static innorm_status prepare(const struct innorm_job *job, struct innorm_setup *setup,
                             innorm_message *why) {
    const char *given = job->candidate ? job->candidate : job->options;
    struct quirky q = {.quirk = given ? given : "nudged", .job = job};
    if (is(&q, "refuses"))
        return innorm_fail(why, INNORM_UNSUPPORTED, "not today");
    if (is(&q, "aborts"))
        abort();
    struct innorm_job plain = *job;
    plain.options = NULL;
    innorm_status status = provider_cpu.prepare(&plain, setup, why);
    if (status != INNORM_OK)
        return status;
    q.plan = setup->state;
    q.plans_workspace = calloc(1, setup->workspace_size + 1);
    struct quirky *kept = malloc(sizeof *kept);
    if (!kept)
        abort();
    *kept = q;
    setup->state = kept;
    setup->workspace_size = is(&q, "greedy") ? SIZE_MAX : WORKSPACE_BYTES;
    return INNORM_OK;
}

static void misbehave(const struct quirky *q) {
    bool timed = q->calls >= CALLS_BEFORE_TIMING;
    if ((is(q, "crashes") && q->job->problem->c == 3) || (is(q, "crashes-late") && timed))
        raise(SIGSEGV);
    if (is(q, "exits"))
        _exit(0);
    if (is(q, "interrupts") && q->job->problem->c == 4)
        kill(getppid(), SIGTERM);
    while (is(q, "hangs") || (is(q, "interrupts") && q->job->problem->c == 4))
        pause();
    if (is(q, "slow"))
        usleep(100);
}

static void damage(const struct quirky *q, const innorm_tensors *t) {
    float *y = t->y;
    if (is(q, "wrong") || (is(q, "wrong-late") && q->calls >= CALLS_BEFORE_TIMING))
        y[1] += 1;
    if (is(q, "nudged"))
        y[0] += 0x1p-20F;
    if (is(q, "wavers") && q->calls % 2)
        y[0] = nextafterf(y[0], INFINITY);
    if (is(q, "overruns"))
        y[innorm_stored_elements(q->job->problem)] = 0;
    if (is(q, "underruns"))
        y[-1] = 0;
    if (is(q, "overruns-workspace"))
        ((char *)t->workspace)[WORKSPACE_BYTES] = 0;
    if (is(q, "scribbles"))
        ((float *)t->x)[2] += 1;
    if (is(q, "wrong-mean"))
        t->mean[0] += 1;
}

static innorm_status run(void *state, const innorm_tensors *tensors, void *stream,
                         innorm_message *why) {
    struct quirky *q = state;
    if (is(q, "fails"))
        return innorm_fail(why, INNORM_DEVICE_ERROR, "launch failed");
    /* The workspace starts as zeros and is then left alone. */
    if ((*(int *)tensors->workspace)++ != q->calls)
        return innorm_fail(why, INNORM_DEVICE_ERROR, "its workspace was touched");
    misbehave(q);
    innorm_tensors own = is(q, "keeps-pointers") ? *q->job->tensors : *tensors;
    own.workspace = q->plans_workspace;
    innorm_status status = provider_cpu.run(q->plan, &own, stream, why);
    damage(q, tensors);
    q->calls++;
    return status;
}

static void describe(const void *state, const innorm_tensors *tensors, char *text, size_t size) {
    (void)tensors;
    if (is(state, "unpinned"))
        snprintf(text, size, "another; the pinned shape does not suit these tensors");
}

static void offer_each(const struct innorm_job *job, innorm_offer *offer, void *context) {
    char quirks[128];
    snprintf(quirks, sizeof quirks, "%s", job->options);
    for (char *rest = quirks; rest;)
        offer(strsep(&rest, "+"), context);
}

#define QUIRKY(...)                                                                                \
    &(const struct innorm_provider) {                                                              \
        .size = sizeof(struct innorm_provider), .takes_options = true, .prepare = prepare,         \
        .run = run, .describe = describe, .release = release, __VA_ARGS__                          \
    }

static const struct innorm_provider *const providers[] = {
    QUIRKY(.name = "ours"),
    QUIRKY(.name = "peer", .peer = true),
    QUIRKY(.name = "choice", .candidates = offer_each),
    QUIRKY(.name = "baseline", .role = INNORM_ROLE_BASELINE, .peer = true),
    QUIRKY(.name = "absent", .unavailable = "built without it"),
    QUIRKY(.name = "elsewhere", .device = INNORM_CUDA),
    &provider_cpu,
};

const struct provider_table quirky_providers = {providers, sizeof providers / sizeof providers[0]};
