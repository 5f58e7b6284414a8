#include "op/op.h"

#include "op/forward/forward.h"

#include <string.h>

#define FIELD(NAME, name, ...) {#name, offsetof(innorm_tensors, name)},
static const struct {
    const char *name;
    size_t offset;
} fields[TENSOR_COUNT] = {TENSORS(FIELD, FIELD, )};

const char *tensor_name(enum tensor tensor) {
    return fields[tensor].name;
}

void tensor_bind(innorm_tensors *tensors, enum tensor tensor, const void *data) {
    memcpy((char *)tensors + fields[tensor].offset, &data, sizeof data);
}

const struct op *op_of(const struct bench_case *c) {
    (void)c;
    return &op_forward;
}

const char *op_addition_beyond(const struct bench_case *c, uint32_t understood) {
    for (const struct addition *a = op_of(c)->additions; a && a->name; a++)
        if (!(understood & a->bit) && a->in_use(c))
            return a->name;
    return NULL;
}

static enum extent extent_of(const struct bench_case *c, enum tensor tensor) {
    const struct op_tensor *row = &op_of(c)->tensors[tensor];
    return row->extent ? row->extent(c) : EXTENT_ABSENT;
}

int tensor_dims(const struct bench_case *c, enum tensor tensor, int64_t dims[CASE_MAX_RANK]) {
    enum extent extent = extent_of(c, tensor);
    int rank = case_dims(c, dims);
    if (extent == EXTENT_CHANNELS)
        dims[0] = dims[1];
    return extent == EXTENT_LIKE_X ? rank : extent == EXTENT_CHANNELS ? 1 : 2;
}

struct tensor_form tensor_form(const struct bench_case *c, enum tensor tensor) {
    struct tensor_form form = {.extent = extent_of(c, tensor)};
    if (form.extent == EXTENT_ABSENT)
        return form;
    form.written = op_of(c)->tensors[tensor].written;
    form.read = !form.written;
    form.large = form.extent == EXTENT_LIKE_X;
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
