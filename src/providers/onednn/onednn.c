/* `onednn`: oneDNN's group normalization, with one channel to a group.
 *
 * Only its reference code reads padded or blocked formats, so those are shown to it as the plain
 * channels-last tensors that they are made of, with the padding as further channels. */
#include "providers/builtin.h"
#include "providers/onednn/pass.h"
#include "tensor/dtype.h"

#include <math.h>
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct onednn {
    const innorm_problem *problem;
    innorm_problem part; /* what one call covers */
    int64_t calls;
    int64_t padded; /* the channels of a sample, padding included */
    int threads;
    float *scale, *bias; /* `padded` values each */
    struct pass normalize;
    struct pass finish; /* empty if `normalize` does it all */
    size_t stats_at;    /* in the workspace: a mean for each padded channel, then the variances */
};

static void divide(struct onednn *o, const innorm_problem *p) {
    o->problem = p;
    o->part = *p;
    o->calls = 1;
    o->padded = innorm_stored_elements(p) / p->spatial / p->n;
    if (p->format == INNORM_NCHW)
        return;
    o->part.format = INNORM_NHWC;
    o->part.c = innorm_block_channels(p);
    if (o->part.c < o->padded) {
        o->part.n = 1;
        o->calls = p->n * o->padded / o->part.c;
    }
}

/* Weights do not change from call to call, so this is not timed. */
static bool pad_parameters(struct onednn *o, const innorm_tensors *t) {
    size_t bytes = (size_t)o->problem->c * sizeof(float);
    o->scale = calloc(2 * (size_t)o->padded, sizeof(float));
    if (!o->scale)
        return false;
    o->bias = o->scale + o->padded;
    if (t->scale)
        memcpy(o->scale, t->scale, bytes);
    if (t->bias)
        memcpy(o->bias, t->bias, bytes);
    return true;
}

static bool is_reference(const struct pass *pass) {
    return pass->name && strncmp(pass->name, "ref", 3) == 0;
}

/* Where post-ops are what brought on the reference code, two passes of fast code beat it. */
static void split_if_faster(struct onednn *o, const innorm_tensors *t) {
    const innorm_problem *p = &o->part;
    if (!is_reference(&o->normalize) || (p->activation == INNORM_IDENTITY && !t->residual) ||
        innorm_is_8bit(p->output_dtype) || (innorm_is_8bit(p->dtype) && t->residual))
        return;
    innorm_problem bare = *p;
    innorm_tensors unsummed = *t;
    bare.activation = INNORM_IDENTITY;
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
    const innorm_problem *p = &o->part;
    if (p->spatial > INT32_MAX)
        return innorm_fail(why, INNORM_UNSUPPORTED,
                           "oneDNN counts an instance's values in 31 bits");
    dnnl_status_t status = pass_normalize(&o->normalize, p, t);
    if (status == dnnl_unimplemented)
        return innorm_fail(why, INNORM_UNSUPPORTED,
                           "oneDNN has no group normalization from %s to %s on this processor",
                           dtype_name(p->dtype), dtype_name(p->output_dtype));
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
    pass_release(&o->normalize);
    pass_release(&o->finish);
    free(o->scale);
    free(o);
}

static void ask_for_workspace(struct onednn *o, const innorm_tensors *t,
                              struct innorm_setup *setup) {
    int64_t scratchpad =
        innorm_max((int64_t)o->normalize.scratchpad_bytes, (int64_t)o->finish.scratchpad_bytes);
    size_t stats = t->mean || t->rstd ? 2 * (size_t)(o->problem->n * o->padded) : 0;
    o->stats_at = (size_t)innorm_ceil_div(scratchpad, 64) * 64;
    setup->workspace_size = o->stats_at + stats * sizeof(float);
}

static innorm_status prepare(const struct innorm_job *job, struct innorm_setup *setup,
                             innorm_message *why) {
    struct onednn *o = calloc(1, sizeof *o);
    if (!o)
        return innorm_fail(why, INNORM_NO_MEMORY, "out of memory");
    divide(o, job->problem);
    o->threads = job->threads;
    int before = use_threads(o->threads);
    innorm_status status = pad_parameters(o, job->tensors)
                               ? make_passes(o, job->tensors, why)
                               : innorm_fail(why, INNORM_NO_MEMORY, "out of memory");
    use_threads(before);
    if (status != INNORM_OK) {
        release(o);
        return status;
    }
    ask_for_workspace(o, job->tensors, setup);
    setup->state = o;
    setup->stores_intermediate = o->finish.primitive != NULL;
    setup->stored_dtype = job->problem->output_dtype;
    return INNORM_OK;
}

struct stats {
    float *mean, *variance;
};

/* From the padded channel `first`, counted over all samples. NULL where none are saved. */
static struct stats stats_in(const struct onednn *o, const innorm_tensors *t, int64_t first) {
    if (!t->mean && !t->rstd)
        return (struct stats){0};
    float *mean = (float *)((char *)t->workspace + o->stats_at) + first;
    return (struct stats){mean, mean + o->problem->n * o->padded};
}

static const void *element(const void *tensor, innorm_dtype dtype, int64_t index) {
    return tensor ? (const char *)tensor + index * innorm_dtype_bytes(dtype) : NULL;
}

static dnnl_status_t run_part(const struct onednn *o, const innorm_tensors *t, int64_t index) {
    const innorm_problem *p = &o->part;
    int64_t channel = index * p->c;
    struct stats stats = stats_in(o, t, channel);
    const void *data[OPERANDS] = {
        [OPERAND_X] = element(t->x, p->dtype, channel * p->spatial),
        [OPERAND_Y] = element(t->y, p->output_dtype, channel * p->spatial),
        [OPERAND_RESIDUAL] = element(t->residual, p->dtype, channel * p->spatial),
        [OPERAND_SCALE] = o->scale + channel % o->padded,
        [OPERAND_BIAS] = o->bias + channel % o->padded,
        [OPERAND_MEAN] = stats.mean,
        [OPERAND_VARIANCE] = stats.variance,
        [OPERAND_OUTPUT_SCALE] = &p->output_scale,
        [OPERAND_SCRATCHPAD] = t->workspace,
    };
    dnnl_status_t status = pass_run(&o->normalize, data);
    return status || !o->finish.primitive ? status : pass_run(&o->finish, data);
}

static void save_stats(const struct onednn *o, const innorm_tensors *t) {
    const innorm_problem *p = o->problem;
    double unit = input_unit(p);
    for (int64_t n = 0; n < p->n; n++) {
        struct stats stats = stats_in(o, t, n * o->padded);
        for (int64_t c = 0; t->mean && c < p->c; c++)
            t->mean[n * p->c + c] = (float)(stats.mean[c] * unit);
        for (int64_t c = 0; t->rstd && c < p->c; c++)
            t->rstd[n * p->c + c] =
                1 / sqrtf((float)(stats.variance[c] * unit * unit + p->epsilon));
    }
}

static innorm_status run(void *state, const innorm_tensors *t, void *stream, innorm_message *why) {
    (void)stream;
    const struct onednn *o = state;
    dnnl_status_t status = dnnl_success;
    int before = use_threads(o->threads);
    for (int64_t i = 0; !status && i < o->calls; i++)
        status = run_part(o, t, i);
    use_threads(before);
    if (!status && (t->mean || t->rstd))
        save_stats(o, t);
    return onednn_status(status, why);
}

static void describe(const void *state, const innorm_tensors *t, char *text, size_t size) {
    (void)t;
    const struct onednn *o = state;
    char calls[48] = "";
    if (o->calls > 1)
        snprintf(calls, sizeof calls, ", %lld calls", (long long)o->calls);
    snprintf(text, size, "%s%s%s%s", o->normalize.name, o->finish.name ? ", then " : "",
             o->finish.name ? o->finish.name : "", calls);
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
