/* A CPU plugin for innorm-bench: fp32, nchw, no fusion.
 *
 *     cc -O2 -shared -fPIC $(pkg-config --cflags innorm) plugin_cpu.c -o libmine.so -lm
 *     innorm-bench --plugin libmine.so --device cpu --shape 8x32x56x56 --dtype fp32 */
#include <innorm_provider.h>

#include <math.h>
#include <stdio.h>

static innorm_status prepare(const struct innorm_job *job, struct innorm_setup *setup,
                             innorm_message *why) {
    const innorm_problem *p = job->problem;
    if (p->dtype != INNORM_FP32 || p->format != INNORM_NCHW || p->activation != INNORM_IDENTITY ||
        job->tensors->residual || job->tensors->mean) {
        snprintf(why->text, sizeof why->text,
                 "only fp32 in nchw, with no activation, residual or saved statistics");
        return INNORM_UNSUPPORTED;
    }
    /* Each `run` gets this. The problem outlasts them, so there is nothing to copy or release. */
    setup->state = (void *)p;
    return INNORM_OK;
}

/* y may be x. */
static void normalize(const float *x, float *y, const innorm_problem *p, float scale, float bias) {
    double sum = 0, squares = 0;
    for (int64_t s = 0; s < p->spatial; s++)
        sum += x[s];
    double mean = sum / p->spatial;
    for (int64_t s = 0; s < p->spatial; s++)
        squares += (x[s] - mean) * (x[s] - mean);
    double gain = scale / sqrt(squares / p->spatial + p->epsilon);
    for (int64_t s = 0; s < p->spatial; s++)
        y[s] = (float)((x[s] - mean) * gain + bias);
}

static innorm_status run(void *state, const innorm_tensors *t, void *stream, innorm_message *why) {
    (void)stream, (void)why;
    const innorm_problem *p = (const innorm_problem *)state;
    for (int64_t i = 0; i < p->n * p->c; i++)
        normalize((const float *)t->x + i * p->spatial, (float *)t->y + i * p->spatial, p,
                  t->scale ? t->scale[i % p->c] : 1, t->bias ? t->bias[i % p->c] : 0);
    return INNORM_OK;
}

static const struct innorm_provider provider = {
    .size = sizeof(struct innorm_provider),
    .name = "my-cpu",
    .device = INNORM_CPU,
    .prepare = prepare,
    .run = run,
    .summary = "three passes in double precision, on one thread",
};

INNORM_PLUGIN(&provider)
