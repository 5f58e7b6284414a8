#include "config/assemble.h"

#include "config/write.h"
#include "op/op.h"

#include <inttypes.h>

static struct shape shape_of_case(const struct bench_case *c) {
    return (struct shape){c->rank, {c->problem.n, c->problem.c, c->d, c->h, c->w}};
}

static struct dims_text file_shape(const struct tensor_file *file) {
    return dims_text(file->header.rank, file->header.dims);
}

/* Single extents overrule the shape, so that `--set N=1` works on any config. */
static bool settle_shape(struct bench_case *c, const struct value *const chosen[KEY_TOTAL],
                         struct error *err) {
    struct shape shape = {3, {1, 1, 1, 1, 1}};
    const struct tensor_file *x = chosen[KEY_X] ? chosen[KEY_X]->file : NULL;
    if (x && (!shape_from_dims(&shape, x->header.rank, x->header.dims) || x->header.count == 0))
        return FAIL(err, "key \"x\": %s has shape %s; expected NxCxW, NxCxHxW or NxCxDxHxW, from 1",
                    x->path, file_shape(x).text);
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

static bool check_like_x(const struct bench_case *c, const struct tensor_file *file,
                         struct error *err) {
    struct shape wanted = shape_of_case(c), held;
    if (shape_from_dims(&held, file->header.rank, file->header.dims) &&
        memcmp(held.extents, wanted.extents, sizeof held.extents) == 0)
        return true;
    return FAIL(err, "%s has shape %s; expected the case's, %s", file->path, file_shape(file).text,
                case_shape_text(c).text);
}

/* Any shape that broadcasts along channels will do, such as 1xCx1x1. */
static bool check_per_channel(const struct bench_case *c, const struct tensor_file *file,
                              struct error *err) {
    int64_t longest = 1;
    for (int axis = 0; axis < file->header.rank; axis++)
        longest = innorm_max(longest, file->header.dims[axis]);
    if (file->header.count == c->problem.c && longest == c->problem.c)
        return true;
    return FAIL(err, "%s has shape %s; expected %" PRId64 " values, one for each channel",
                file->path, file_shape(file).text, c->problem.c);
}

static bool settle_files(struct bench_case *c, const struct value *const chosen[KEY_TOTAL],
                         struct error *err) {
    if (chosen[KEY_EXPECTED] && !chosen[KEY_X])
        return FAIL(err, "key \"expected\" needs the \"x\" that it was computed from");
    FOR_EACH_TENSOR (t) {
        for (int k = 0; k < KEY_TOTAL; k++) {
            const struct tensor_file *file = chosen[k] ? chosen[k]->file : NULL;
            if (!file || keys[k].tensor != t || !key_in_use(&keys[k], c))
                continue;
            if (!(tensor_form(c, t).large ? check_like_x : check_per_channel)(c, file, err))
                return FAIL_IN(err, "key \"%s\"", keys[k].name);
            c->files.tensor[t] = file->path;
            c->files.hash = hash_add(hash_add(c->files.hash, t + 1), file->hash);
        }
    }
    return true;
}

static void settle_dtypes(struct bench_case *c, const struct value *const chosen[KEY_TOTAL]) {
    innorm_problem *problem = &c->problem;
    if (!chosen[KEY_DTYPE] && chosen[KEY_X])
        problem->dtype = npy_dtype(chosen[KEY_X]->file->header.type);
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
    if (!settle_shape(c, chosen, err) || !settle_files(c, chosen, err))
        return false;
    settle_dtypes(c, chosen);
    forget_unused_keys(c);
    case_finish(c);
    return check_problem(c, err);
}
