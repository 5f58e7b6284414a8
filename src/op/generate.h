/* Test data. A value depends only on the seed, the tensor that it is for and its logical index. */
#ifndef OP_GENERATE_H
#define OP_GENERATE_H

#include "op/case.h"
#include "tensor/layout.h"

enum { OUTLIER_DEVIATIONS = 1000 };

enum stream {
    STREAM_X,
    STREAM_RESIDUAL,
    STREAM_SCALE,
    STREAM_BIAS,
    STREAM_PRE_BIAS,
    STREAM_MEAN,
    STREAM_VARIANCE,
    STREAM_OPERAND0,
    STREAM_OPERAND1,
    STREAM_OPERAND2,
    STREAM_OPERAND3,
    STREAM_DY
};

/* Set up for one strip; the arrays are indexed like its tiles. */
struct generator {
    const struct bench_case *of;
    enum data_kind kind;
    uint32_t key[TILE], salt[TILE], row[TILE];
    double mean[TILE], std[TILE];
};

/* STREAM_X and STREAM_DY have the case's data, and any other is standard normal. */
void generator_start(struct generator *generator, const struct bench_case *c, enum stream stream,
                     const struct patch *strip);

void generator_fill(const struct generator *generator, const struct patch *tile,
                    double values[TILE]);

/* Of either sign, and from 0.5 to 1.5 in size. */
float generate_factor(uint64_t seed, enum stream stream, int64_t index);

/* Within +-1. */
float generate_term(uint64_t seed, enum stream stream, int64_t index);

/* Likewise, but with no pattern: under another seed, terms differ by nearly a constant. */
float generate_noise(uint64_t seed, enum stream stream, int64_t index);

/* From 0 to `count` - 1. */
int64_t generate_index(uint64_t seed, int64_t draw, int64_t count);

#endif
