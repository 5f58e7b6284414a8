/* `torch-eager` and `torch-compile`, which are python/innorm/_peers.py. Their functions are fetched
 * at first use, since that imports PyTorch. */
#include "problem.h"
#include "providers/builtin.h"
#include "providers/python/host.h"

#include <stdio.h>

/* Every Python provider has the same functions, which go by a job's provider or by the state. */
static const struct innorm_provider *functions;

static innorm_status fetch(innorm_message *why) {
    const struct innorm_plugin *peers = python_host ? python_host->open(NULL, why) : NULL;
    functions = peers ? peers->providers[0] : NULL;
    return functions ? INNORM_OK : INNORM_UNSUPPORTED;
}

/* Until Python has been tried, nothing is known against it. */
static const char *load(void) {
    static innorm_message answer;
    if (!python_host)
        return python_failure();
    return python_host->find_torch(&answer) ? NULL : answer.text;
}

static void version(char *text, size_t size) {
    innorm_message answer;
    if (python_host && python_host->find_torch(&answer))
        snprintf(text, size, "%s", answer.text);
}

static void candidates(const struct innorm_job *job, innorm_offer *offer, void *context) {
    innorm_message ignored;
    if (fetch(&ignored) == INNORM_OK)
        functions->candidates(job, offer, context);
}

static innorm_status prepare(const struct innorm_job *job, struct innorm_setup *setup,
                             innorm_message *why) {
    innorm_status status = fetch(why);
    return status == INNORM_OK ? functions->prepare(job, setup, why) : status;
}

static innorm_status run(void *state, const innorm_tensors *t, void *stream, innorm_message *why) {
    return functions->run(state, t, stream, why);
}

static innorm_status collect(void *state, const innorm_tensors *t, bool replayed,
                             innorm_message *why) {
    return functions->collect(state, t, replayed, why);
}

static void release(void *state) {
    functions->release(state);
}

#define PYTORCH                                                                                    \
    .size = sizeof(struct innorm_provider), .any_device = true, .peer = true, .opt_in = true,      \
    .understands = INNORM_UNDERSTANDS_FAMILY | INNORM_UNDERSTANDS_BACKWARD, .load = load,          \
    .library = "torch", .library_version = version, .candidates = candidates, .prepare = prepare,  \
    .run = run, .collect = collect, .release = release

const struct innorm_provider provider_torch_eager = {
    .name = "torch-eager", .summary = "PyTorch's own operators; needs Python", PYTORCH};
const struct innorm_provider provider_torch_compile = {
    .name = "torch-compile", .summary = "the same under torch.compile", PYTORCH};
