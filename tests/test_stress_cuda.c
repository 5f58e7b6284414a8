/* The exchange between blocks, which no sanitizer sees. A workspace has two boards and a word two
 * phases, so the launches rotate over three inputs: a stale partial is then another input's. The
 * first is sparse, on which some teams find their pivot poor and sum twice. */
#include "classic/classic.h"
#include "support/host_case.h"
#include "support/runs.h"
#include "support/stress_cuda.h"

#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#define COUNT(array) (sizeof(array) / sizeof *(array))
#define MUST(call) assert_string_equal(cudaGetErrorName(call), "cudaSuccess")

enum { POISON = 0xff, ALIGNMENT = 256 };
enum { INPUTS = 3, STREAMS = 2, BUSY_CYCLES = 40000, DEADLOCK_SECONDS = 90 };

/* The pinned shape has two teams, so it takes one round or several on any GPU. The classic planner
 * takes several only on large tensors, which get a share of the launches. */
static const struct shape {
    const char *extents, *format;
    int lanes, share;
    const char *more; /* keys of the case */
} SHAPES[] = {
    {"1x2x262144", "nchw", 0, 1, ""},
    {"1x5x131072", "nchw", 0, 1, ""},
    {"1x32x16384", "nhwc", 4, 1, ""},
    {"3x64x8192", "nhwc", 4, 1, ""},
    {"40x64x784", "nhwc", 0, 2, "'pass': 'backward',"},
    {"2x67x4001", "nhwc", 8, 1, ""},
    {"2x3x80001", "nhwc", 0, 1, ""},
    {"2x513x3001", "nhwc", 0, 4, "'dtype': 'int8', 'input_scale': 0.1, 'output_scale': 0.05,"},
    {"1x3x200001", "nhwc", 0, 4, "'dtype': 'int8', 'input_scale': 0.1, 'output_scale': 0.05,"},
    {"2x513x1501", "nhwc", 0, 4, "'output_dtype': 'int8', 'output_scale': 0.05,"},
    {"1x3x100001", "nhwc", 0, 4, "'output_dtype': 'int8', 'output_scale': 0.05,"},
    {"135x33x4001", "nhwc", 0, 20, ""},
    {"1x80x5000", "nhwc", 5, 1, ""},
    {"1x53x334144", "nchw", 0, 20, ""},
    {"30x64x10368", "nhwc", 4, 20, ""},
    {"3x80x4096", "nhwc", 10, 2, "'groups': 8,"},
    {"1x30x16384", "nchw", 0, 2, "'groups': 3,"},
    {"1x70x8192", "chw32", 4, 4, "'groups': 7,"},
    {"20x64x4096", "nhwc", 0, 20, "'pass': 'backward', 'activation': 'silu',"},
    {"5x32x4096", "nchw", 0, 2, "'pass': 'backward',"},
    {"40x64x49", "nchw", 0, 2, "'pass': 'backward',"},
    {"3x80x4096", "nhwc", 0, 2, "'pass': 'backward', 'groups': 8, 'activation': 'silu',"},
};

/* A pin that ends in "=" gets half the multiprocessors. It is left out where
 * it does not fit. */
static const struct kernel {
    const char *name;
    bool classic;
    const char *pin;
} KERNELS[] = {
    {.name = "16x2", .classic = true},
    {.name = "8x4", .classic = true},
    {.name = "tuned"},
    {.name = "a ring", .pin = "ring:threads=256:held=4:per_sm=1:parts="},
    {.name = "a relay", .pin = "ring:threads=256:held=8:per_sm=1:relay=1:parts="},
    {.name = "a ring of 8", .pin = "ring:threads=256:held=8:per_sm=1:parts="},
    {.name = "a cluster", .pin = "resident:threads=512:held=16:parts=8"},
    {.name = "a board", .pin = "resident:threads=256:held=8:cooperative=1:parts=32"},
    {.name = "a resident relay",
     .pin = "resident:threads=256:held=8:cooperative=1:relay=1:parts=32"},
    {.name = "a cluster of words", .pin = "words:threads=544:per_sm=1:parts=7"},
    {.name = "a board of words", .pin = "words:threads=544:per_sm=1:cooperative=1:parts=7"},
    {.name = "a relay of words",
     .pin = "words:threads=544:per_sm=1:cooperative=1:relay=1:parts=29"},
    {.name = "a tally", .pin = "words:threads=544:per_sm=1:cooperative=1:parts="},
    {.name = "a wide cluster", .pin = "words:threads=160:per_sm=1:parts=7"},
    {.name = "a wide tally", .pin = "words:threads=160:per_sm=2:cooperative=1:parts="},
    {.name = "a board of runs",
     .pin = "words:threads=352:channels=171:per_sm=1:cooperative=1:parts=7"},
    {.name = "a backward cluster", .pin = "backward:threads=128:channels=16:held=4:parts=4"},
    {.name = "a backward board",
     .pin = "backward:threads=128:channels=16:held=4:cooperative=1:parts=8"},
    {.name = "a backward loop",
     .pin = "backward:threads=512:channels=16:held=8:cooperative=1:parts="},
};

/* A stream, and all that it writes. */
struct queue {
    cudaStream_t stream;
    void *workspace, *y[INPUTS];
    int *differs;
};

struct rig {
    const struct shape *shape;
    const struct kernel *kernel;
    struct host_case *cases[INPUTS];
    void *inputs[INPUTS][TENSOR_COUNT], *judged[INPUTS];
    size_t offsets[TENSOR_COUNT], bytes; /* one buffer holds all that a launch writes */
    classic_plan *classic;
    innorm_plan *tuned;
    struct queue queues[STREAMS];
};

struct ordeal {
    int launches, streams;
    bool busy;
};

static int multiprocessors;

static void *on_device(int fill, size_t bytes) {
    void *data;
    MUST(cudaMalloc(&data, bytes));
    MUST(cudaMemset(data, fill, bytes));
    MUST(cudaDeviceSynchronize());
    return data;
}

static void open_case(struct rig *rig, int k) {
    rig->cases[k] = host_case_open("{%s 'shape': '%s', 'format': '%s', 'seed': %d, 'data': '%s'}",
                                   rig->shape->more, rig->shape->extents, rig->shape->format, k + 1,
                                   k ? "varied" : "sparse");
    const struct inputs *in = &rig->cases[k]->inputs;
    rig->bytes = 0;
    FOR_EACH_TENSOR (t) {
        struct tensor_form form = tensor_form(in->of, t);
        rig->offsets[t] = rig->bytes;
        if (form.written)
            rig->bytes += (form.bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
        if (!form.read)
            continue;
        rig->inputs[k][t] = on_device(0, form.bytes);
        MUST(cudaMemcpy(rig->inputs[k][t], in->tensor[t], form.bytes, cudaMemcpyHostToDevice));
    }
}

static void open_inputs(struct rig *rig) {
    for (int k = 0; k < INPUTS; k++) {
        open_case(rig, k);
        rig->judged[k] = on_device(POISON, rig->bytes);
    }
    for (struct queue *q = rig->queues; q < rig->queues + STREAMS; q++) {
        MUST(cudaStreamCreateWithFlags(&q->stream, cudaStreamNonBlocking));
        q->differs = on_device(0, sizeof *q->differs);
        for (int k = 0; k < INPUTS; k++)
            q->y[k] = on_device(POISON, rig->bytes);
    }
}

static void close_inputs(struct rig *rig) {
    for (int k = 0; k < INPUTS; k++) {
        FOR_EACH_TENSOR (t)
            MUST(cudaFree(rig->inputs[k][t]));
        MUST(cudaFree(rig->judged[k]));
        host_case_close(rig->cases[k]);
    }
    for (struct queue *q = rig->queues; q < rig->queues + STREAMS; q++) {
        MUST(cudaStreamDestroy(q->stream));
        MUST(cudaFree(q->differs));
        for (int k = 0; k < INPUTS; k++)
            MUST(cudaFree(q->y[k]));
    }
}

static void expect(const struct rig *rig, bool ok, const char *fault) {
    if (!ok)
        fail_msg("%s on %s %s: %s", rig->kernel->name, rig->shape->extents, rig->shape->format,
                 fault);
}

static bool open_plan(struct rig *rig) {
    const innorm_problem *problem = &rig->cases[0]->inputs.problem;
    const char *pin = rig->kernel->pin;
    bool backward = rig->cases[0]->inputs.of->pass == PASS_BACKWARD;
    char tuning[128] = "", parts[16] = "", lanes[32] = "";
    if (pin && backward != (strstr(pin, "backward") == pin))
        return false;
    if (!backward)
        snprintf(lanes, sizeof lanes, ":pixel_vectors=%d", rig->shape->lanes);
    if (pin && pin[strlen(pin) - 1] == '=')
        snprintf(parts, sizeof parts, "%d", multiprocessors / 2);
    if (pin)
        snprintf(tuning, sizeof tuning, "path=%s%s%s", pin, parts, lanes);
    innorm_options options = {
        .size = sizeof options, .device = INNORM_CUDA, .tuning = pin ? tuning : NULL};
    innorm_message why;
    innorm_status status =
        rig->kernel->classic ? classic_plan_create(rig->kernel->name, problem, &rig->classic, &why)
                             : innorm_plan_create(problem, &options, &rig->tuned, &why);
    if ((pin || rig->kernel->classic) && status == INNORM_UNSUPPORTED)
        return false;
    expect(rig, status == INNORM_OK, why.text);
    size_t bytes =
        rig->classic ? classic_workspace_size(rig->classic) : innorm_workspace_size(rig->tuned);
    for (struct queue *q = rig->queues; q < rig->queues + STREAMS; q++)
        q->workspace = bytes ? on_device(0, bytes) : NULL;
    return true;
}

static void close_plan(struct rig *rig) {
    for (struct queue *q = rig->queues; q < rig->queues + STREAMS; q++)
        MUST(cudaFree(q->workspace));
    if (rig->classic)
        classic_plan_destroy(rig->classic);
    else
        innorm_plan_destroy(rig->tuned);
    rig->classic = NULL;
    rig->tuned = NULL;
}

static void launch(const struct rig *rig, const struct queue *q, int input, char *outputs) {
    innorm_tensors tensors = {.size = sizeof tensors, .workspace = q->workspace};
    FOR_EACH_TENSOR (t)
        tensor_bind(&tensors, t,
                    tensor_form(rig->cases[input]->inputs.of, t).written ? outputs + rig->offsets[t]
                                                                         : rig->inputs[input][t]);
    innorm_message why;
    innorm_status status = rig->classic ? classic_run(rig->classic, &tensors, q->stream, &why)
                                        : innorm_run(rig->tuned, &tensors, q->stream, &why);
    expect(rig, status == INNORM_OK, why.text);
}

static void judge_first_outputs(const struct rig *rig) {
    char *host = test_malloc(rig->bytes);
    for (int k = 0; k < INPUTS; k++) {
        launch(rig, rig->queues, k, rig->judged[k]);
        MUST(cudaDeviceSynchronize());
        MUST(cudaMemcpy(host, rig->judged[k], rig->bytes, cudaMemcpyDeviceToHost));
        struct output output = {.tolerance = 128};
        FOR_EACH_TENSOR (t)
            if (tensor_form(rig->cases[k]->inputs.of, t).written)
                output.tensor[t] = host + rig->offsets[t];
        struct verdict verdict;
        judge_output(&rig->cases[k]->reference, &output, &verdict);
        expect(rig, verdict.ok, verdict.reason);
    }
    test_free(host);
}

/* The launches go back to back, and each stream begins with another input. */
static void enqueue_rotation(const struct rig *rig, int streams) {
    for (int k = 0; k < INPUTS; k++)
        for (int s = 0; s < streams; s++)
            launch(rig, &rig->queues[s], (k + s) % INPUTS, rig->queues[s].y[(k + s) % INPUTS]);
    for (const struct queue *q = rig->queues; q < rig->queues + streams; q++)
        for (int k = 0; k < INPUTS; k++)
            MUST(stress_compare(q->y[k], rig->judged[k], rig->bytes, q->differs, q->stream));
}

static void endure(const struct rig *rig, const struct ordeal *ordeal) {
    for (int done = 0; done < ordeal->launches / rig->shape->share; done += INPUTS) {
        if (ordeal->busy)
            MUST(stress_occupy(1 + done * 7 % (2 * multiprocessors), BUSY_CYCLES,
                               rig->queues[1].stream));
        enqueue_rotation(rig, ordeal->streams);
    }
    MUST(cudaDeviceSynchronize());
    for (const struct queue *q = rig->queues; q < rig->queues + STREAMS; q++) {
        int differs;
        MUST(cudaMemcpy(&differs, q->differs, sizeof differs, cudaMemcpyDeviceToHost));
        expect(rig, !differs, "an output differs from the first for that input");
    }
}

static void endure_shapes(const struct ordeal *ordeal, size_t shapes) {
    skip_without_gpu();
    alarm(DEADLOCK_SECONDS);
    int runs[COUNT(KERNELS)] = {0};
    MUST(cudaDeviceGetAttribute(&multiprocessors, cudaDevAttrMultiProcessorCount, 0));
    for (const struct shape *shape = SHAPES; shape < SHAPES + shapes; shape++) {
        struct rig rig = {.shape = shape};
        open_inputs(&rig);
        for (rig.kernel = KERNELS; rig.kernel < KERNELS + COUNT(KERNELS); rig.kernel++) {
            if (!open_plan(&rig))
                continue;
            runs[rig.kernel - KERNELS]++;
            judge_first_outputs(&rig);
            endure(&rig, ordeal);
            close_plan(&rig);
        }
        close_inputs(&rig);
    }
    int clusters;
    MUST(cudaDeviceGetAttribute(&clusters, cudaDevAttrClusterLaunch, 0));
    for (size_t k = 0; clusters && shapes == COUNT(SHAPES) && k < COUNT(KERNELS); k++)
        assert_true(runs[k] > 0);
}

static void one_workspace_serves_ten_thousand_launches(void **state) {
    (void)state;
    endure_shapes(&(struct ordeal){.launches = 10000, .streams = 1}, COUNT(SHAPES));
}

static void a_busy_neighbour_changes_nothing(void **state) {
    (void)state;
    endure_shapes(&(struct ordeal){.launches = 1500, .streams = 1, .busy = true}, COUNT(SHAPES));
}

static void two_streams_share_a_plan(void **state) {
    (void)state;
    endure_shapes(&(struct ordeal){.launches = 600, .streams = 2}, COUNT(SHAPES));
}

/* Loading kernels, and other processes, move the free memory too: one steady attempt is enough. */
static void no_device_memory_leaks(void **state) {
    (void)state;
    enum { ATTEMPTS = 4, SMALL_SHAPES = 5 };
    skip_without_gpu();
    size_t before = 1, after = 0, total = 0;
    for (int attempt = 0; attempt < ATTEMPTS && after < before; attempt++) {
        MUST(cudaMemGetInfo(&before, &total));
        endure_shapes(&(struct ordeal){.launches = 90, .streams = 2}, SMALL_SHAPES);
        MUST(cudaMemGetInfo(&after, &total));
    }
    assert_in_range(after, before, total);
}

int main(void) {
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_workspace_serves_ten_thousand_launches),
        cmocka_unit_test(a_busy_neighbour_changes_nothing),
        cmocka_unit_test(two_streams_share_a_plan),
        cmocka_unit_test(no_device_memory_leaks),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
