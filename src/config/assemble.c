#include "config/assemble.h"

#include "config/files.h"
#include "config/write.h"

#include <inttypes.h>

/* Single extents overrule the shape, so that `--set N=1` works on any config. */
static bool settle_shape(struct bench_case *c, const struct value *const chosen[KEY_TOTAL],
                         struct error *err) {
    struct shape shape = {3, {1, 1, 1, 1, 1}};
    const struct tensor_file *x = chosen[KEY_X] ? chosen[KEY_X]->files[0] : NULL;
    if (x && (!shape_from_dims(&shape, x->header.rank, x->header.dims) || x->header.count == 0))
        return FAIL(err, "key \"x\": %s has shape %s; expected NxCxW, NxCxHxW or NxCxDxHxW, from 1",
                    x->path, dims_text(x->header.rank, x->header.dims).text);
    if (chosen[KEY_SHAPE])
        shape = chosen[KEY_SHAPE]->as.shape;
    else if (!x && !chosen[KEY_C])
        return FAIL(err, "key \"C\" is missing; give it, or \"shape\" or \"x\"");
    else if (!x && !chosen[KEY_D] && !chosen[KEY_H] && !chosen[KEY_W])
        return FAIL(err, "expected at least one of the keys \"D\", \"H\" and \"W\"");

    double elements = 1;
    for (int k = KEY_N; k <= KEY_W; k++) {
        int64_t extent = chosen[k] ? chosen[k]->as.whole : shape.extents[k - KEY_N];
        key_set(&keys[k], c, &extent);
        elements *= (double)extent;
    }
    int rank_of_keys = chosen[KEY_D] ? 5 : chosen[KEY_H] ? 4 : 3;
    c->rank = (int)innorm_max(shape.rank, x ? case_least_rank(c) : rank_of_keys);
    if (elements > CASE_MAX_ELEMENTS)
        return FAIL(err, "shape %s has more than 2^40 elements, the limit for a case",
                    case_shape_text(c).text);
    return true;
}

static bool check_groups(const struct bench_case *c, struct error *err) {
    return c->problem.c % innorm_groups(&c->problem) == 0 ||
           FAIL(err, "key \"groups\": expected a divisor of C, which is %" PRId64 ", got %" PRId64,
                c->problem.c, c->problem.groups);
}

static void settle_dtypes(struct bench_case *c, const struct value *const chosen[KEY_TOTAL]) {
    innorm_problem *problem = &c->problem;
    if (!chosen[KEY_DTYPE] && chosen[KEY_X])
        problem->dtype = npy_dtype(chosen[KEY_X]->files[0]->header.type);
    if (!chosen[KEY_OUTPUT_DTYPE])
        problem->output_dtype = problem->dtype;
    c->input_scale_given = chosen[KEY_INPUT_SCALE] && innorm_is_8bit(problem->dtype);
    c->output_scale_given = chosen[KEY_OUTPUT_SCALE] && innorm_is_8bit(problem->output_dtype);
}

/* So that a list such as "dtype": ["fp16", "int8"] can stand beside an input_scale. */
static void forget_unused_keys(struct bench_case *c) {
    for (const struct key *key = keys; key < keys + KEY_TOTAL; key++)
        if (!key_in_use(key, c))
            key_set(key, c, key_field(key, case_defaults()));
}

static bool check_problem(const struct bench_case *c, struct error *err) {
    const innorm_problem *problem = &c->problem;
    innorm_message why;
    if (innorm_problem_check(problem, &why) != INNORM_OK)
        return FAIL(err, "%s: %s", c->id, why.text);
    if (c->in_place &&
        innorm_dtype_bytes(problem->dtype) != innorm_dtype_bytes(problem->output_dtype))
        return FAIL(err, "key \"in_place\": expected dtypes of one width, got %s to %s",
                    dtype_name(problem->dtype), dtype_name(problem->output_dtype));
    return true;
}

bool case_assemble(struct bench_case *c, const struct value *const chosen[KEY_TOTAL],
                   struct error *err) {
    case_init(c);
    for (int k = 0; k < KEY_TOTAL; k++)
        if (chosen[k])
            key_set(&keys[k], c, &chosen[k]->as);
    if (!settle_shape(c, chosen, err) || !check_groups(c, err) || !files_settle(c, chosen, err))
        return false;
    settle_dtypes(c, chosen);
    forget_unused_keys(c);
    case_finish(c);
    return check_problem(c, err);
}
