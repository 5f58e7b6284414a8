/* oneDNN, loaded at first use, so that a program built with it still starts without it. */
#ifndef PROVIDERS_ONEDNN_LIBRARY_H
#define PROVIDERS_ONEDNN_LIBRARY_H

#include "problem.h"

#include <oneapi/dnnl/dnnl.h>
#include <oneapi/dnnl/dnnl_debug.h>

#define ONEDNN_FUNCTIONS(X)                                                                        \
    X(batch_normalization_backward_primitive_desc_create)                                          \
    X(batch_normalization_forward_primitive_desc_create)                                           \
    X(binary_primitive_desc_create)                                                                \
    X(eltwise_backward_primitive_desc_create)                                                      \
    X(eltwise_forward_primitive_desc_create)                                                       \
    X(engine_create)                                                                               \
    X(group_normalization_backward_primitive_desc_create)                                          \
    X(group_normalization_forward_primitive_desc_create)                                           \
    X(memory_create)                                                                               \
    X(memory_desc_create_with_strides)                                                             \
    X(memory_desc_create_with_tag)                                                                 \
    X(memory_desc_destroy)                                                                         \
    X(memory_desc_get_size)                                                                        \
    X(memory_destroy)                                                                              \
    X(memory_set_data_handle)                                                                      \
    X(post_ops_append_binary)                                                                      \
    X(post_ops_append_eltwise)                                                                     \
    X(post_ops_create)                                                                             \
    X(post_ops_destroy)                                                                            \
    X(post_ops_len)                                                                                \
    X(primitive_attr_create)                                                                       \
    X(primitive_attr_destroy)                                                                      \
    X(primitive_attr_set_post_ops)                                                                 \
    X(primitive_attr_set_scales_mask)                                                              \
    X(primitive_attr_set_scratchpad_mode)                                                          \
    X(primitive_create)                                                                            \
    X(primitive_desc_destroy)                                                                      \
    X(primitive_desc_query)                                                                        \
    X(primitive_desc_query_md)                                                                     \
    X(primitive_destroy)                                                                           \
    X(primitive_execute)                                                                           \
    X(reduction_primitive_desc_create)                                                             \
    X(status2str)                                                                                  \
    X(stream_create)                                                                               \
    X(stream_wait)                                                                                 \
    X(version)

/* dnnl.NAME is dnnl_NAME. The engine and the stream last as long as the process. */
extern struct onednn_library {
#define MEMBER(name) __typeof__(dnnl_##name) *name; /* NOLINT(bugprone-macro-parentheses) */
    ONEDNN_FUNCTIONS(MEMBER)
#undef MEMBER
    dnnl_engine_t engine;
    dnnl_stream_t stream;
} dnnl;

/* Fills in `dnnl` and returns NULL, or says why it cannot. It starts no thread. */
const char *onednn_load(void);

innorm_status onednn_status(dnnl_status_t status, innorm_message *why);

void onednn_version(char *text, size_t size);

#endif
