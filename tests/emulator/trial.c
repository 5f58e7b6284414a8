#include "trial.h"

#include "emulator.h"
#include "guarded.h"
#include "support/testing.h"

enum { POISON = 0xff, ALIGNMENT = 16, TOLERANCE = 16 };
enum role { X, Y, RESIDUAL, MEAN, RSTD, WORKSPACE, ROLES };

/* `data` lies in `whole`, which is poison elsewhere and ends at a page that faults. */
struct buffer {
    unsigned char *whole, *data;
    size_t whole_bytes, bytes;
};

/* All NULL for no bytes. */
static struct buffer buffer_open(size_t bytes, size_t misalignment) {
    if (!bytes)
        return (struct buffer){0};
    size_t lead = ALIGNMENT + misalignment;
    size_t whole_bytes = (lead + bytes + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
    unsigned char *whole = guarded_alloc(whole_bytes);
    memset(whole, POISON, whole_bytes);
    return (struct buffer){whole, whole + lead, whole_bytes, bytes};
}

static void buffer_close(const struct buffer *b) {
    if (!b->whole)
        return;
    for (const unsigned char *at = b->whole; at < b->data; at++)
        assert_int_equal(*at, POISON);
    for (const unsigned char *at = b->data + b->bytes; at < b->whole + b->whole_bytes; at++)
        assert_int_equal(*at, POISON);
    guarded_free(b->whole, b->whole_bytes);
}

static void buffer_fill(const struct buffer *b, int byte) {
    if (b->data)
        memset(b->data, byte, b->bytes);
}

static void buffer_copy(const struct buffer *b, const void *from) {
    if (b->data)
        memcpy(b->data, from, b->bytes);
}

static void open_buffers(const struct host_case *h, size_t workspace_bytes, struct buffer *b) {
    const struct bench_case *c = h->inputs.of;
    const innorm_problem *p = &h->inputs.problem;
    size_t in_offset = (size_t)c->offset * innorm_dtype_bytes(p->dtype);
    size_t out_offset = (size_t)c->offset * innorm_dtype_bytes(p->output_dtype);
    size_t stats_bytes = c->save_stats ? (size_t)(p->n * p->c) * sizeof(float) : 0;
    b[X] = buffer_open(c->in_place ? 0 : stored_input_bytes(p), in_offset);
    b[Y] = buffer_open(stored_output_bytes(p), out_offset);
    b[RESIDUAL] =
        buffer_open(c->residual ? stored_input_bytes(p) : 0, c->offset % 4 == 3 ? in_offset : 0);
    b[MEAN] = buffer_open(stats_bytes, 0);
    b[RSTD] = buffer_open(stats_bytes, 0);
    b[WORKSPACE] = buffer_open(workspace_bytes, 0);
    buffer_fill(&b[WORKSPACE], 0);
    buffer_copy(&b[RESIDUAL], h->inputs.residual);
}

static void run_and_judge(const struct host_case *h, const struct planned *planned,
                          const struct buffer *b, int poison) {
    const struct bench_case *c = h->inputs.of;
    const struct buffer *x = &b[c->in_place ? Y : X];
    buffer_fill(&b[Y], poison);
    buffer_fill(&b[MEAN], POISON);
    buffer_fill(&b[RSTD], POISON);
    buffer_copy(x, h->inputs.x);
    innorm_tensors tensors = {
        .size = sizeof tensors,
        .x = x->data,
        .y = b[Y].data,
        .scale = h->inputs.scale,
        .bias = h->inputs.bias,
        .residual = b[RESIDUAL].data,
        .mean = (float *)b[MEAN].data,
        .rstd = (float *)b[RSTD].data,
        .workspace = b[WORKSPACE].data,
    };
    innorm_message why;
    if (planned->run(planned->plan, &tensors, &why) != INNORM_OK)
        fail_msg("%s, %s: %s", c->id, planned->label, why.text);

    struct output output = {
        .y = tensors.y, .mean = tensors.mean, .rstd = tensors.rstd, .tolerance = TOLERANCE};
    struct verdict verdict;
    judge_output(&h->reference, &output, &verdict);
    if (!verdict.ok)
        fail_msg("%s, %s: %g units; %s", c->id, planned->label, verdict.error_units,
                 verdict.reason);
    if (!c->in_place)
        assert_memory_equal(x->data, h->inputs.x, x->bytes);
}

void run_trial(const struct host_case *h, const struct planned *planned) {
    struct buffer b[ROLES];
    open_buffers(h, planned->workspace_bytes, b);
    emulated_device.backwards = false;
    run_and_judge(h, planned, b, POISON);
    if (b[Y].data)
        memcpy(h->y, b[Y].data, b[Y].bytes);

    emulated_device.backwards = true;
    run_and_judge(h, planned, b, POISON / 3);
    if (b[Y].data && memcmp(h->y, b[Y].data, b[Y].bytes) != 0)
        fail_msg("%s, %s: two runs differ", h->inputs.of->id, planned->label);
    for (int role = 0; role < ROLES; role++)
        buffer_close(&b[role]);
}
