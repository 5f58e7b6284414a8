/* Test data. A value depends only on the seed, the tensor that it is for and its logical index. */
#ifndef OP_GENERATE_H
#define OP_GENERATE_H

#include "op/case.h"
#include "tensor/layout.h"

enum { OUTLIER_DEVIATIONS = 1000 };

enum stream { STREAM_X, STREAM_RESIDUAL, STREAM_SCALE, STREAM_BIAS };

/* Set up for one strip; the arrays are indexed like its tiles. */
struct generator {
    const struct bench_case *of;
    enum data_kind kind;
    uint32_t key[TILE], salt[TILE], row[TILE];
    double mean[TILE], std[TILE];
};

/* `stream` is STREAM_X, for the case's `data`, or STREAM_RESIDUAL, which is standard normal. */
void generator_start(struct generator *generator, const struct bench_case *c, enum stream stream,
                     const struct patch *strip);

void generator_fill(const struct generator *generator, const struct patch *tile,
                    double values[TILE]);

/* A channel's scale, of either sign and from 0.5 to 1.5 in size, or its bias, within +-1. */
float generate_affine(uint64_t seed, enum stream stream, int64_t channel);

/* From 0 to `count` - 1. */
int64_t generate_index(uint64_t seed, int64_t draw, int64_t count);

#endif
