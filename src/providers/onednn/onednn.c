/* `onednn`: oneDNN's group normalization. */
#include "providers/builtin.h"
#include "providers/onednn/parts.h"
#include "tensor/dtype.h"

#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct onednn {
    struct parts parts;
    int threads;
    struct pass add; /* empty without a pre_bias */
    struct pass normalize;
    struct pass finish; /* empty if `normalize` does it all */
};

static bool is_reference(const struct pass *pass) {
    return pass->name && strncmp(pass->name, "ref", 3) == 0;
}

/* Where post-ops are what brought on the reference code, two passes of fast code beat it. */
static void split_if_faster(struct onednn *o, const innorm_tensors *t) {
    const innorm_problem *p = &o->parts.each;
    bool follows = p->activation != INNORM_IDENTITY || t->residual || innorm_post_op_count(p);
    if (!is_reference(&o->normalize) || !follows || innorm_is_8bit(p->output_dtype) ||
        (innorm_is_8bit(p->dtype) && t->residual))
        return;
    innorm_problem bare = *p;
    innorm_tensors unsummed = *t;
    bare.activation = INNORM_IDENTITY;
    memset(bare.post_ops, 0, sizeof bare.post_ops);
    unsummed.residual = NULL;
    struct pass first = {0};
    if (pass_normalize(&first, &bare, &unsummed) == dnnl_success && !is_reference(&first) &&
        pass_epilogue(&o->finish, p, t) == dnnl_success) {
        pass_release(&o->normalize);
        o->normalize = first;
    } else {
        pass_release(&first);
        pass_release(&o->finish);
    }
}

static innorm_status make_passes(struct onednn *o, const innorm_tensors *t, innorm_message *why) {
    const innorm_problem *p = &o->parts.each;
    if (p->spatial > INT32_MAX)
        return innorm_fail(why, INNORM_UNSUPPORTED,
                           "oneDNN counts an instance's values in 31 bits");
    dnnl_status_t status = pass_normalize(&o->normalize, p, t);
    if (status == dnnl_unimplemented)
        return innorm_fail(why, INNORM_UNSUPPORTED,
                           "oneDNN has no group normalization from %s to %s on this processor",
                           dtype_name(p->dtype), dtype_name(p->output_dtype));
    if (status == dnnl_success && t->pre_bias)
        status = pass_add_pre_bias(&o->add, p);
    if (status == dnnl_success)
        split_if_faster(o, t);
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
    pass_release(&o->add);
    pass_release(&o->normalize);
    pass_release(&o->finish);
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
    setup->workspace_size = (size_t)innorm_max(
        (int64_t)o->add.scratchpad_bytes,
        innorm_max((int64_t)o->normalize.scratchpad_bytes, (int64_t)o->finish.scratchpad_bytes));
    setup->state = o;
    setup->stores_intermediate = o->finish.primitive != NULL;
    setup->stored_dtype = job->problem->output_dtype;
    return INNORM_OK;
}

static innorm_status run(void *state, const innorm_tensors *t, void *stream, innorm_message *why) {
    (void)stream;
    const struct onednn *o = state;
    const struct pass *passes[] = {&o->add, &o->normalize, &o->finish};
    dnnl_status_t status = dnnl_success;
    int before = use_threads(o->threads);
    parts_begin(&o->parts, t);
    for (int64_t call = 0; call < o->parts.calls; call++) {
        const void *data[OPERANDS];
        parts_point(&o->parts, t, call, data);
        for (size_t i = 0; !status && i < sizeof passes / sizeof *passes; i++)
            status = passes[i]->primitive ? pass_run(passes[i], data) : dnnl_success;
    }
    use_threads(before);
    parts_end(&o->parts, t);
    return onednn_status(status, why);
}

static void describe(const void *state, const innorm_tensors *t, char *text, size_t size) {
    (void)t;
    const struct onednn *o = state;
    char calls[48] = "";
    if (o->parts.calls > 1)
        snprintf(calls, sizeof calls, ", %lld calls", (long long)o->parts.calls);
    snprintf(text, size, "%s%s%s%s%s", o->add.name ? "an addition, then " : "", o->normalize.name,
             o->finish.name ? ", then " : "", o->finish.name ? o->finish.name : "", calls);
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
