#include "config/files.h"

#include "config/write.h"
#include "op/op.h"

#include <inttypes.h>

static bool is_like_x(const struct bench_case *c, const struct npy_array *header) {
    const int64_t wanted[CASE_MAX_RANK] = {c->problem.n, c->problem.c, c->d, c->h, c->w};
    struct shape held;
    return shape_from_dims(&held, header->rank, header->dims) &&
           memcmp(held.extents, wanted, sizeof wanted) == 0;
}

/* Rows by columns, or flat. Axes of 1 do not count, so a shape that broadcasts will do. */
static bool is_table(const struct npy_array *header, int64_t rows, int64_t columns) {
    int64_t last = 1, axes = 0;
    for (int axis = 0; axis < header->rank; axis++)
        if (header->dims[axis] != 1) {
            last = header->dims[axis];
            axes++;
        }
    return header->count == rows * columns && (axes < 2 || (axes == 2 && last == columns));
}

static bool check_shape(const struct bench_case *c, enum tensor tensor,
                        const struct tensor_file *file, struct error *err) {
    const struct npy_array *header = &file->header;
    int64_t n = c->problem.n, channels = c->problem.c, groups = innorm_groups(&c->problem);
    bool is_weight = tensor != TENSOR_PRE_BIAS;
    bool is_operand = operand_reader(&c->problem, tensor);
    switch (tensor_form(c, tensor).extent) {
    case EXTENT_LIKE_X:
        if (is_like_x(c, header))
            return true;
        error_set(err, "the case's, %s%s", case_shape_text(c).text,
                  is_operand ? ", or a value for each channel" : "");
        break;
    case EXTENT_CHANNELS:
        if (is_table(header, 1, channels))
            return true;
        error_set(err, "%" PRId64 " values, one for each channel%s", channels,
                  is_weight && is_table(header, n, channels) ? ", as \"affine\" is not sample"
                                                             : "");
        break;
    case EXTENT_INSTANCES:
        if (is_table(header, n, channels))
            return true;
        error_set(err, "%" PRId64 "x%" PRId64 " values, one for each sample and channel%s", n,
                  channels, is_weight ? ", as \"affine\" is sample" : "");
        break;
    default:
        if (is_table(header, n, groups) || is_table(header, 1, groups))
            return true;
        error_set(err,
                  "%" PRId64 "x%" PRId64 " values, one for each sample and group, or %" PRId64
                  " for all samples",
                  n, groups, groups);
    }
    struct error wanted = *err;
    return FAIL(err, "%s has shape %s; expected %s", file->path,
                dims_text(header->rank, header->dims).text, wanted.text);
}

static void imply_keys(struct bench_case *c, const struct tensor_file *const files[TENSOR_COUNT],
                       bool stats_named) {
    innorm_problem *p = &c->problem;
    FOR_EACH_TENSOR (t) {
        if (!files[t])
            continue;
        const innorm_post_op *reader = operand_reader(p, t);
        if ((t == TENSOR_SCALE || t == TENSOR_BIAS) && c->affine == AFFINE_BOTH && p->n > 1 &&
            is_table(&files[t]->header, p->n, p->c))
            c->affine = AFFINE_SAMPLE;
        if ((t == TENSOR_GIVEN_MEAN || t == TENSOR_GIVEN_VARIANCE) && !stats_named)
            c->stats = STATS_GIVEN;
        if (reader && is_table(&files[t]->header, 1, p->c) &&
            (files[t]->header.rank != c->rank || files[t]->header.dims[1] == p->c) &&
            !is_like_x(c, &files[t]->header))
            p->post_ops[reader - p->post_ops].operand = INNORM_OPERAND_CHANNEL;
    }
}

static bool check_file(const struct bench_case *c, enum tensor tensor,
                       const struct tensor_file *file, struct error *err) {
    if (tensor == TENSOR_GIVEN_VARIANCE && !(file->least >= 0))
        return FAIL(err, "%s holds %g; a variance cannot be negative or NaN", file->path,
                    file->least);
    if (tensor == TENSOR_GIVEN_MEAN && isnan(file->least))
        return FAIL(err, "%s holds a NaN", file->path);
    return check_shape(c, tensor, file, err);
}

static bool check_expected(const struct bench_case *c, const struct value *const chosen[KEY_TOTAL],
                           struct error *err) {
    for (int k = KEY_EXPECTED; k <= KEY_EXPECTED_DBIAS; k++) {
        if (!chosen[k])
            continue;
        if (!chosen[KEY_X])
            return FAIL(err, "key \"%s\" needs the \"x\" that it was computed from", keys[k].name);
        if ((k != KEY_EXPECTED || c->pass == PASS_BACKWARD) && !chosen[KEY_DY])
            return FAIL(err, "key \"%s\" needs the \"dy\" that it was computed from", keys[k].name);
    }
    return true;
}

bool files_settle(struct bench_case *c, const struct value *const chosen[KEY_TOTAL],
                  struct error *err) {
    if (chosen[KEY_DY] && !chosen[KEY_PASS])
        c->pass = PASS_BACKWARD;
    if (!check_expected(c, chosen, err))
        return false;
    const struct tensor_file *files[TENSOR_COUNT] = {0};
    const char *key_names[TENSOR_COUNT] = {0};
    for (int k = 0; k < KEY_TOTAL; k++)
        for (int i = 0; chosen[k] && i < INNORM_MAX_POST_OPS; i++)
            if (chosen[k]->files[i]) {
                files[keys[k].tensor + i] = chosen[k]->files[i];
                key_names[keys[k].tensor + i] = keys[k].name;
            }
    imply_keys(c, files, chosen[KEY_STATS]);
    c->files = (struct case_files){0};
    FOR_EACH_TENSOR (t) {
        if (chosen[KEY_EXPECTED] && !files[t] && operand_reader(&c->problem, t))
            return FAIL(err, "key \"expected\" needs a file for each array in \"post_ops\"");
        enum tensor held = t == TENSOR_Y ? op_of(c)->output : t;
        if (!files[t] || tensor_form(c, held).extent == EXTENT_ABSENT)
            continue;
        if (!check_file(c, held, files[t], err))
            return FAIL_IN(err, "key \"%s\"", key_names[t]);
        c->files.tensor[t] = files[t]->path;
        c->files.hash = hash_add(hash_add(c->files.hash, t + 1), files[t]->hash);
    }
    return true;
}
