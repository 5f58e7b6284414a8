#include "op/op.h"

#include "op/backward/backward.h"
#include "op/forward/forward.h"

#include <string.h>

#define FIELD(NAME, name, field, file, ...) {file, offsetof(innorm_tensors, field)},
static const struct {
    const char *name;
    size_t offset;
} fields[TENSOR_COUNT] = {TENSORS(FIELD, FIELD, )};

const char *tensor_file_name(enum tensor tensor) {
    return fields[tensor].name;
}

void tensor_bind(innorm_tensors *tensors, enum tensor tensor, const void *data) {
    memcpy((char *)tensors + fields[tensor].offset, &data, sizeof data);
}

const struct op *op_of(const struct bench_case *c) {
    return c->pass == PASS_BACKWARD ? &op_backward : &op_forward;
}

bool case_has_expected(const struct bench_case *c) {
    FOR_EACH_TENSOR (t)
        if (op_of(c)->tensors[t].written && expected_file(c, t))
            return true;
    return false;
}

const char *op_addition_beyond(const struct bench_case *c, uint32_t understood) {
    static const char *const names[] = {
        "groups",           "a scale or a bias alone", "weights for each sample",
        "pre_bias",         "given statistics",        "post-ops",
        "the backward pass"};
    uint32_t beyond = op_of(c)->additions(c) & ~understood;
    return beyond ? names[31 - __builtin_clz(beyond)] : NULL;
}

int tensor_dims(const struct bench_case *c, enum tensor tensor, int64_t dims[CASE_MAX_RANK]) {
    enum extent extent = op_of(c)->extent(c, tensor);
    int rank = case_dims(c, dims);
    if (extent == EXTENT_CHANNELS)
        dims[0] = dims[1];
    if (extent == EXTENT_GROUPS)
        dims[1] = innorm_groups(&c->problem);
    return extent == EXTENT_LIKE_X ? rank : extent == EXTENT_CHANNELS ? 1 : 2;
}

struct tensor_form tensor_form(const struct bench_case *c, enum tensor tensor) {
    struct tensor_form form = {.extent = op_of(c)->extent(c, tensor)};
    if (form.extent == EXTENT_ABSENT)
        return form;
    form.written = op_of(c)->tensors[tensor].written;
    form.read = !form.written;
    form.large = form.extent == EXTENT_LIKE_X;
    form.per_call = form.large || op_of(c)->tensors[tensor].per_call;
    if (form.large)
        form.dtype = form.written ? c->problem.output_dtype : c->problem.dtype;
    int64_t dims[CASE_MAX_RANK];
    form.count = 1;
    for (int axis = tensor_dims(c, tensor, dims); axis-- > 0;)
        form.count *= dims[axis];
    form.bytes = (size_t)(form.large ? innorm_stored_elements(&c->problem) : form.count) *
                 innorm_dtype_bytes(form.dtype);
    return form;
}
