#include "op/generate.h"

#include "tensor/vector.h"

#include <math.h>

#define APART_DEVIATIONS 100
#define SPARSE_CUT 1 /* deviations: 84% of a normal distribution lies below */

/* 2^64 over the plastic number and over its square. Their multiples fill the unit square evenly,
 * with successive points far apart, so neighbours never come out alike as random draws can. */
static const uint64_t STRIDES[2] = {0xc13fa9a902a6328f, 0x91e10da5c79e7b1d};

/* The finalizer of SplitMix64. */
static uint64_t mix64(uint64_t bits) {
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return bits ^ bits >> 31;
}

/* The finalizer of MurmurHash3: AVX2 multiplies eight of these at once, and no 64-bit ones. */
INLINED uint32_t mix32(uint32_t bits) {
    bits = (bits ^ bits >> 16) * 0x85ebca6bU;
    bits = (bits ^ bits >> 13) * 0xc2b2ae35U;
    return bits ^ bits >> 16;
}

static uint64_t stream_key(uint64_t seed, enum stream stream) {
    return mix64(mix64(seed) + (stream + 1) * STRIDES[0]);
}

/* One coordinate, from 0 to 1, of point `index`. */
static double spread(uint64_t key, int axis, int64_t index) {
    return (double)((key + (uint64_t)index * STRIDES[axis]) >> 11) * 0x1p-53;
}

float generate_factor(uint64_t seed, enum stream stream, int64_t index) {
    double size = 0.5 + spread(stream_key(seed, stream), 0, index);
    return (float)(index % 4 == 2 ? -size : size);
}

float generate_term(uint64_t seed, enum stream stream, int64_t index) {
    return (float)(2 * spread(stream_key(seed, stream), 1, index) - 1);
}

float generate_noise(uint64_t seed, enum stream stream, int64_t index) {
    return (
        float)(2 * spread(mix64(stream_key(seed, stream) + (uint64_t)index * STRIDES[0]), 0, 0) -
               1);
}

int64_t generate_index(uint64_t seed, int64_t draw, int64_t count) {
    return (int64_t)(mix64(mix64(seed) + (uint64_t)draw * STRIDES[1]) % (uint64_t)count);
}

/* Strictly between 0 and 1. */
INLINED float to_fraction(uint32_t bits) {
    return (float)(int32_t)(bits >> 8 | 1) * 0x1p-24F;
}

/* -ln(u), to about five digits, for u between 0 and 1. */
INLINED float minus_log(float u) {
    int32_t halvings = 126 - (int32_t)(float_bits(u) >> 23);
    float rest = float_of(float_bits(u) + ((uint32_t)halvings << 23)); /* from 1/2 to 1 */
    float t = (1 - rest) / (1 + rest), t2 = t * t;
    return (float)halvings * (float)M_LN2 +
           2 * t * (1 + t2 * (1.F / 3 + t2 * (1.F / 5 + t2 * (1.F / 7))));
}

/* Box and Muller's method. The series are used because they vectorize, and are the same with every
 * C library. */
INLINED float to_normal(uint32_t bits, uint32_t more_bits) {
    float angle = (to_fraction(more_bits) - 0.5F) * (float)M_PI, a2 = angle * angle;
    float sine = angle * (1 - a2 * (1.F / 6 - a2 * (1.F / 120 - a2 * (1.F / 5040))));
    return sqrtf(2 * minus_log(to_fraction(bits))) * sine;
}

/* `first` and `turn` are a position's low 32 bits and a hash of its high ones. */
INLINED uint32_t draw(const struct generator *g, uint32_t first, uint32_t turn, int i) {
    uint32_t low = first + g->row[i];
    uint32_t high = low < first ? turn + (uint32_t)STRIDES[0] : turn;
    return mix32((low + g->key[i]) * (uint32_t)STRIDES[1] ^ (g->salt[i] + high));
}

INLINED uint32_t turn_of(const struct patch *tile) {
    return (uint32_t)(tile->s >> 32) * (uint32_t)STRIDES[0];
}

VECTORIZED static void fill_normal(const struct generator *g, const struct patch *tile,
                                   double *values) {
    uint32_t first = (uint32_t)tile->s, turn = turn_of(tile);
    int count = tile->count;
#pragma omp simd
    for (int i = 0; i < count; i++) {
        uint32_t bits = draw(g, first, turn, i);
        values[i] = g->mean[i] + g->std[i] * to_normal(bits, mix32(bits + g->key[i]));
    }
}

VECTORIZED static void fill_uniform(const struct generator *g, const struct patch *tile,
                                    double *values) {
    uint32_t first = (uint32_t)tile->s, turn = turn_of(tile);
    int count = tile->count;
#pragma omp simd
    for (int i = 0; i < count; i++)
        values[i] =
            g->mean[i] + g->std[i] * sqrt(12) * (to_fraction(draw(g, first, turn, i)) - 0.5);
}

static void fill_constant(const struct generator *g, const struct patch *tile, double *values) {
    memcpy(values, g->mean, sizeof *values * tile->count);
}

static void fill_checkerboard(const struct generator *g, const struct patch *tile, double *values) {
    const struct bench_case *c = g->of;
    for (int i = 0; i < tile->count; i += tile->width) {
        int64_t s = tile->s + g->row[i], line = s / c->w;
        double sign = (s % c->w + line % c->h + line / c->h) % 2 ? -1 : 1;
        for (int lane = i; lane < i + tile->width; lane++)
            values[lane] = g->mean[lane] + sign * g->std[lane];
    }
}

static void fill_sparse(const struct generator *g, const struct patch *tile, double *values) {
    fill_normal(g, tile, values);
    int count = tile->count;
#pragma omp simd
    for (int i = 0; i < count; i++) {
        double lowered = values[i] - SPARSE_CUT * g->std[i];
        values[i] = lowered > g->mean[i] ? lowered : 0;
    }
}

static void fill_outlier(const struct generator *g, const struct patch *tile, double *values) {
    fill_normal(g, tile, values);
    for (int lane = 0; tile->s == 0 && lane < tile->width; lane++)
        values[lane] = g->mean[lane] + OUTLIER_DEVIATIONS * g->std[lane];
}

static void (*const FILLERS[])(const struct generator *, const struct patch *, double *) = {
    [DATA_VARIED] = fill_normal,   [DATA_NORMAL] = fill_normal,
    [DATA_UNIFORM] = fill_uniform, [DATA_CONSTANT] = fill_constant,
    [DATA_SPARSE] = fill_sparse,   [DATA_CHECKERBOARD] = fill_checkerboard,
    [DATA_OUTLIER] = fill_outlier, [DATA_APART] = fill_normal};

void generator_fill(const struct generator *generator, const struct patch *tile,
                    double values[TILE]) {
    FILLERS[generator->kind](generator, tile, values);
}

VECTORIZED static void repeat_keys(struct generator *g, const struct patch *strip) {
    int width = strip->width, count = strip->count;
    if (width == 1) {
        uint32_t key = g->key[0], salt = g->salt[0];
#pragma omp simd
        for (int i = 0; i < count; i++) {
            g->key[i] = key;
            g->salt[i] = salt;
            g->row[i] = (uint32_t)i;
        }
        return;
    }
    for (int i = width; i < count; i++) {
        g->key[i] = g->key[i - width];
        g->salt[i] = g->salt[i - width];
        g->row[i] = g->row[i - width] + 1;
    }
}

void generator_start(struct generator *generator, const struct bench_case *c, enum stream stream,
                     const struct patch *strip) {
    struct case_data data = stream == STREAM_X    ? c->data
                            : stream == STREAM_DY ? c->dy_data
                                                  : (struct case_data){DATA_NORMAL, 0, 1};
    uint64_t key = stream_key(c->seed, stream);
    generator->of = c;
    generator->kind = data.kind;
    for (int lane = 0; lane < strip->width; lane++) {
        int64_t instance = strip->n * strip->layout->c + strip->c + lane;
        uint64_t own = mix64(key + (uint64_t)instance * STRIDES[0]);
        generator->key[lane] = (uint32_t)own;
        generator->salt[lane] = (uint32_t)(own >> 32);
        generator->row[lane] = 0;
        generator->mean[lane] = data.mean;
        generator->std[lane] = data.std;
        if (data.kind == DATA_VARIED) {
            generator->std[lane] *= 0.5 + 1.5 * spread(key, 0, instance);
            generator->mean[lane] += generator->std[lane] * (3 * spread(key, 1, instance) - 1);
        }
        if (data.kind == DATA_APART)
            generator->mean[lane] +=
                APART_DEVIATIONS * data.std * (2 * spread(key, 1, instance) - 1);
    }
    repeat_keys(generator, strip);
    repeat_over_tile(strip, generator->mean);
    repeat_over_tile(strip, generator->std);
}
