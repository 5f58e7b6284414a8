/* `onednn`: oneDNN's group normalization. */
#include "providers/builtin.h"
#include "providers/onednn/parts.h"
#include "tensor/dtype.h"

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* In the order in which they run. Those that a problem does not need stay empty. The backward pass
 * first repeats the forward one, up to the activation, if it needs a slope. */
enum { ADD, NORMALIZE, FINISH, SLOPE, GRADIENTS, SUM_DX, PASSES };

struct onednn {
    struct parts parts;
    int threads;
    struct pass passes[PASSES];
};

static bool is_reference(const struct pass *pass) {
    return pass->name && strncmp(pass->name, "ref", 3) == 0;
}

/* Where post-ops are what brought on the reference code, two passes of fast code beat it. */
static void split_if_faster(struct pass *passes, const innorm_problem *p, const innorm_tensors *t) {
    bool follows = p->activation != INNORM_IDENTITY || t->residual || innorm_post_op_count(p);
    if (!is_reference(&passes[NORMALIZE]) || !follows || innorm_is_8bit(p->output_dtype) ||
        (innorm_is_8bit(p->dtype) && t->residual))
        return;
    innorm_problem bare = *p;
    innorm_tensors unsummed = *t;
    bare.activation = INNORM_IDENTITY;
    memset(bare.post_ops, 0, sizeof bare.post_ops);
    unsummed.residual = NULL;
    struct pass first = {0};
    if (pass_normalize(&first, &bare, &unsummed) == dnnl_success && !is_reference(&first) &&
        pass_epilogue(&passes[FINISH], p, t) == dnnl_success) {
        pass_release(&passes[NORMALIZE]);
        passes[NORMALIZE] = first;
    } else {
        pass_release(&first);
        pass_release(&passes[FINISH]);
    }
}

static dnnl_status_t make_forward(struct pass *passes, const innorm_problem *p,
                                  const innorm_tensors *t) {
    dnnl_status_t status = pass_normalize(&passes[NORMALIZE], p, t);
    if (status == dnnl_success)
        split_if_faster(passes, p, t);
    return status;
}

static dnnl_status_t make_backward(struct onednn *o, const innorm_tensors *t) {
    const innorm_problem *p = &o->parts.each;
    innorm_problem bare = *p;
    innorm_tensors saved = *t;
    bare.activation = INNORM_IDENTITY;
    saved.given_mean = t->mean;
    dnnl_status_t status = pass_gradients(&o->passes[GRADIENTS], p, t, o->parts.as_batch);
    if (!status && o->parts.stage)
        status = make_forward(o->passes, &bare, &saved);
    if (!status && (o->parts.stage || t->dresidual))
        status = pass_slope(&o->passes[SLOPE], p);
    return !status && t->dpre_bias ? pass_sum_dx(&o->passes[SUM_DX], p) : status;
}

static innorm_status make_passes(struct onednn *o, const innorm_tensors *t, innorm_message *why) {
    const innorm_problem *p = &o->parts.each;
    if (p->spatial > INT32_MAX)
        return innorm_fail(why, INNORM_UNSUPPORTED,
                           "oneDNN counts an instance's values in 31 bits");
    dnnl_status_t status = t->dy ? make_backward(o, t) : make_forward(o->passes, p, t);
    if (status == dnnl_unimplemented && t->dy)
        return innorm_fail(why, INNORM_UNSUPPORTED,
                           "oneDNN has no backward pass for this in %s on this processor",
                           dtype_name(p->dtype));
    if (status == dnnl_unimplemented)
        return innorm_fail(why, INNORM_UNSUPPORTED,
                           "oneDNN has no group normalization from %s to %s on this processor",
                           dtype_name(p->dtype), dtype_name(p->output_dtype));
    if (status == dnnl_success && t->pre_bias)
        status = pass_add_pre_bias(&o->passes[ADD], p);
    return onednn_status(status, why);
}

/* oneDNN takes its thread count from OpenMP, when a primitive is made and when it runs. Returns the
 * count that was in force. */
static int use_threads(int threads) {
    int before = omp_get_max_threads();
    if (threads > 0 && threads != before)
        omp_set_num_threads(threads);
    return before;
}

static void release(void *state) {
    struct onednn *o = state;
    for (int i = 0; i < PASSES; i++)
        pass_release(&o->passes[i]);
    parts_close(&o->parts);
    free(o);
}

static innorm_status prepare(const struct innorm_job *job, struct innorm_setup *setup,
                             innorm_message *why) {
    struct onednn *o = calloc(1, sizeof *o);
    if (!o)
        return innorm_fail(why, INNORM_NO_MEMORY, "out of memory");
    o->threads = job->threads;
    int before = use_threads(o->threads);
    innorm_status status = parts_open(&o->parts, job->problem, job->tensors)
                               ? make_passes(o, job->tensors, why)
                               : innorm_fail(why, INNORM_NO_MEMORY, "out of memory");
    use_threads(before);
    if (status != INNORM_OK) {
        release(o);
        return status;
    }
    for (int i = 0; i < PASSES; i++)
        if (o->passes[i].scratchpad_bytes > setup->workspace_size)
            setup->workspace_size = o->passes[i].scratchpad_bytes;
    setup->state = o;
    setup->stores_intermediate =
        o->passes[FINISH].primitive || o->parts.stage || o->passes[SUM_DX].primitive;
    setup->stored_dtype = job->problem->output_dtype;
    return INNORM_OK;
}

static innorm_status run(void *state, const innorm_tensors *t, void *stream, innorm_message *why) {
    (void)stream;
    const struct onednn *o = state;
    dnnl_status_t status = dnnl_success;
    int before = use_threads(o->threads);
    parts_begin(&o->parts, t);
    for (int64_t call = 0; call < o->parts.calls; call++) {
        const void *data[OPERANDS];
        parts_point(&o->parts, t, call, data);
        for (int i = 0; !status && i < PASSES; i++)
            status = o->passes[i].primitive ? pass_run(&o->passes[i], data) : dnnl_success;
    }
    use_threads(before);
    parts_end(&o->parts, t);
    return onednn_status(status, why);
}

static void describe(const void *state, const innorm_tensors *t, char *text, size_t size) {
    (void)t;
    const struct onednn *o = state;
    size_t used = 0;
    for (int i = 0; i < PASSES && used < size; i++)
        if (o->passes[i].name)
            used += (size_t)snprintf(text + used, size - used, "%s%s", used ? ", then " : "",
                                     i == ADD ? "an addition" : o->passes[i].name);
    if (o->parts.calls > 1 && used < size)
        snprintf(text + used, size - used, ", %lld calls", (long long)o->parts.calls);
}

const struct innorm_provider provider_onednn = {
    ONEDNN,
    .load = onednn_load,
    .prepare = prepare,
    .run = run,
    .describe = describe,
    .release = release,
    .library = "onednn",
    .library_version = onednn_version,
};
