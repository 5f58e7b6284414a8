#include "support/host_case.h"

#include "support/testing.h"
#include "tensor/dtype.h"

#include <stdlib.h>

struct host_case *host_case_open(const char *format, ...) {
    char text[1024];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text, sizeof text, format, arguments);
    va_end(arguments);
    for (char *quote = text; (quote = strchr(quote, '\''));)
        *quote = '"';
    struct host_case *h = calloc(1, sizeof *h);
    struct error err;
    if (!config_parse(&h->config, text, strlen(text), "case.json", NULL, &err) ||
        !inputs_make(&h->inputs, h->config.cases, &err) ||
        !reference_make(&h->reference, &h->inputs, &err))
        fail_msg("%s: %s", text, err.text);
    h->y = calloc(1, stored_output_bytes(&h->inputs.problem));
    return h;
}

void host_case_close(struct host_case *h) {
    free(h->y);
    reference_free(&h->reference);
    inputs_free(&h->inputs);
    config_free(&h->config);
    free(h);
}

int64_t host_case_offset(const struct host_case *h, int64_t n, int64_t c, int64_t s) {
    const innorm_problem *p = &h->inputs.problem;
    int64_t block = innorm_block_channels(p);
    return ((n * innorm_ceil_div(p->c, block) + c / block) * p->spatial + s) * block + c % block;
}

static double input_at(const struct host_case *h, const void *tensor, int64_t offset) {
    const innorm_problem *p = &h->inputs.problem;
    return dtype_load(p->dtype, tensor, offset) * (innorm_is_8bit(p->dtype) ? p->input_scale : 1);
}

double host_case_x(const struct host_case *h, int64_t n, int64_t c, int64_t s) {
    return input_at(h, h->inputs.x, host_case_offset(h, n, c, s));
}

void host_case_set_y(struct host_case *h, int64_t n, int64_t c, int64_t s, double value) {
    const innorm_problem *p = &h->inputs.problem;
    dtype_store(p->output_dtype, h->y, host_case_offset(h, n, c, s),
                innorm_is_8bit(p->output_dtype) ? value / p->output_scale : value);
}

static double activate(const innorm_problem *p, innorm_activation activation, double y) {
    const double results[] = {
        [INNORM_IDENTITY] = y,
        [INNORM_RELU] = fmax(y, 0),
        [INNORM_LEAKY_RELU] = fmax(y, 0) + p->alpha * fmin(y, 0),
        [INNORM_CLAMP] = fmin(fmax(y, p->min), p->max),
        [INNORM_SIGMOID] = 1 / (1 + exp(-y)),
        [INNORM_SILU] = y / (1 + exp(-y)),
        [INNORM_WSILU] = y / (1 + exp(-4 * y)),
        [INNORM_GELU] = y * (1 + erf(y / sqrt(2))) / 2,
    };
    return isnan(y) ? y : results[activation];
}

static double post_process(const struct host_case *h, int64_t n, int64_t c, int64_t s, double y) {
    const innorm_problem *p = &h->inputs.problem;
    void *const *array = &h->inputs.tensor[TENSOR_OPERAND0];
    for (const innorm_post_op *op = p->post_ops; op < p->post_ops + innorm_post_op_count(p); op++) {
        double other = op->operand == INNORM_OPERAND_TENSOR
                           ? input_at(h, *array++, host_case_offset(h, n, c, s))
                       : op->operand == INNORM_OPERAND_CHANNEL ? ((const float *)*array++)[c]
                                                               : op->number;
        const double results[] = {y,
                                  activate(p, op->activation, y),
                                  y + other,
                                  y - other,
                                  y * other,
                                  y / other,
                                  fmin(y, other),
                                  fmax(y, other)};
        y = results[op->step];
    }
    return y;
}

static long double sum_at(const struct host_case *h, int64_t n, int64_t c, int64_t s) {
    const struct inputs *in = &h->inputs;
    return (long double)host_case_x(h, n, c, s) +
           (in->pre_bias ? in->pre_bias[n * in->problem.c + c] : 0);
}

static void solve_instance(struct host_case *h, int64_t n, int64_t c) {
    const struct inputs *in = &h->inputs;
    const innorm_problem *p = &in->problem;
    int64_t size = innorm_group_channels(p), first = c - c % size, count = size * p->spatial;
    int64_t instance = n * p->c + c, weight = in->of->affine == AFFINE_SAMPLE ? instance : c;
    long double sum = 0, squares = 0;
    for (int64_t i = 0; i < count; i++)
        sum += sum_at(h, n, first + i % size, i / size);
    long double mean = in->given_mean ? in->given_mean[instance / size] : sum / count;
    for (int64_t i = 0; i < count; i++)
        squares += powl(sum_at(h, n, first + i % size, i / size) - mean, 2);
    long double variance =
        in->given_variance ? in->given_variance[instance / size] : squares / count;
    for (int64_t s = 0; s < p->spatial; s++) {
        double y = (double)((sum_at(h, n, c, s) - mean) / sqrtl(variance + p->epsilon));
        y = y * (in->scale ? in->scale[weight] : 1) + (in->bias ? in->bias[weight] : 0);
        if (in->residual)
            y += input_at(h, in->residual, host_case_offset(h, n, c, s));
        host_case_set_y(h, n, c, s, post_process(h, n, c, s, activate(p, p->activation, y)));
    }
}

void host_case_solve(struct host_case *h) {
    for (int64_t n = 0; n < h->inputs.problem.n; n++)
        for (int64_t c = 0; c < h->inputs.problem.c; c++)
            solve_instance(h, n, c);
}

struct verdict host_case_judge(const struct host_case *h) {
    struct verdict verdict;
    judge_output(&h->reference, &(struct output){.y = h->y, .tolerance = 128}, &verdict);
    return verdict;
}

void write_npy(const char *path, enum npy_type type, int channels, const double *values,
               int count) {
    const int64_t dims[] = {1, channels, count / channels};
    struct npy_writer writer;
    struct error err;
    assert_true(npy_create(&writer, path, type, 3, dims, &err));
    npy_append(&writer, values, count);
    assert_true(npy_finish(&writer, &err));
}
