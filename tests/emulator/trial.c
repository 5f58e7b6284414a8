#include "trial.h"

#include "emulator.h"
#include "guarded.h"
#include "support/testing.h"

enum { POISON = 0xff, ALIGNMENT = 16, TOLERANCE = 16 };
enum { WORKSPACE = TENSOR_COUNT, ROLES };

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

/* At some offsets, the other large inputs lie as x does. */
static void open_buffers(const struct host_case *h, size_t workspace_bytes, struct buffer *b) {
    const struct bench_case *c = h->inputs.of;
    FOR_EACH_TENSOR (t) {
        struct tensor_form form = tensor_form(c, t);
        bool shifted = op_of(c)->tensors[t].shifted || (form.large && c->offset % 4 == 3);
        b[t] = buffer_open(form.bytes,
                           shifted ? (size_t)c->offset * innorm_dtype_bytes(form.dtype) : 0);
        if (form.read)
            buffer_copy(&b[t], h->inputs.tensor[t]);
    }
    b[WORKSPACE] = buffer_open(workspace_bytes, 0);
    buffer_fill(&b[WORKSPACE], 0);
}

static void run_and_judge(const struct host_case *h, const struct planned *planned,
                          const struct buffer *b, int poison) {
    const struct bench_case *c = h->inputs.of;
    const struct op *op = op_of(c);
    /* A caller may pass a workspace where none is needed. */
    static const _Alignas(ALIGNMENT) char unwritable[ALIGNMENT] = "";
    innorm_tensors tensors = {.size = sizeof tensors,
                              .workspace =
                                  b[WORKSPACE].data ? b[WORKSPACE].data : (void *)unwritable};
    struct output output = {.tolerance = TOLERANCE};
    FOR_EACH_TENSOR (t) {
        tensor_bind(&tensors, t, b[t].data);
        if (!tensor_form(c, t).written)
            continue;
        buffer_fill(&b[t], t == op->output ? poison : POISON);
        output.tensor[t] = b[t].data;
    }
    if (c->in_place) {
        buffer_copy(&b[op->output], h->inputs.tensor[op->overwritten]);
        tensor_bind(&tensors, op->overwritten, b[op->output].data);
    }
    innorm_message why;
    if (planned->run(planned->plan, &tensors, &why) != INNORM_OK)
        fail_msg("%s, %s: %s", c->id, planned->label, why.text);

    struct verdict verdict;
    judge_output(&h->reference, &output, &verdict);
    if (!verdict.ok)
        fail_msg("%s, %s: %g units; %s", c->id, planned->label, verdict.error_units,
                 verdict.reason);
    FOR_EACH_TENSOR (t)
        if (tensor_form(c, t).read)
            assert_memory_equal(b[t].data, h->inputs.tensor[t], b[t].bytes);
}

void run_trial(const struct host_case *h, const struct planned *planned) {
    struct buffer b[ROLES], *y = &b[op_of(h->inputs.of)->output];
    open_buffers(h, planned->workspace_bytes, b);
    emulated_device.backwards = false;
    run_and_judge(h, planned, b, POISON);
    if (y->data)
        memcpy(h->y, y->data, y->bytes);

    emulated_device.backwards = true;
    run_and_judge(h, planned, b, POISON / 3);
    if (y->data && memcmp(h->y, y->data, y->bytes) != 0)
        fail_msg("%s, %s: two runs differ", h->inputs.of->id, planned->label);
    for (int role = 0; role < ROLES; role++)
        buffer_close(&b[role]);
}
