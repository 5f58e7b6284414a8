#include "check/spikes.h"

#include "op/generate.h"
#include "tensor/dtype.h"
#include "tensor/layout.h"

enum { MOST_SPIKES = 24, SEEDED_SPIKES = 4, WITNESSES = 8, LEAST_FOR_WITNESSES = 64 };

/* One instance. Values are as stored, so 8-bit ones are steps. */
struct canvas {
    struct inputs *inputs;
    const struct layout *layout;
    int64_t instance;
    int draws;
};

static int64_t offset_of(const struct canvas *canvas, int64_t s) {
    const struct layout *l = canvas->layout;
    return layout_offset(l, canvas->instance / l->c, canvas->instance % l->c, s);
}

/* Every other `turn` is negative, where the type allows. */
static void put(const struct canvas *canvas, int64_t s, double size, int64_t turn) {
    innorm_dtype dtype = canvas->inputs->problem.dtype;
    if (s >= 0 && s < canvas->layout->spatial)
        dtype_store(dtype, canvas->inputs->x, offset_of(canvas, s),
                    turn % 2 && dtype != INNORM_UINT8 ? -size : size);
}

static double power_of_two_below(double value) {
    return exp2(floor(log2(value)));
}

/* The variance is near 1 while S allows it. Several squares of 64 still add up within fp16. */
static double spike_size(const innorm_problem *p) {
    return innorm_is_8bit(p->dtype) ? 127
                                    : fmin(power_of_two_below(sqrt((double)p->spatial / 2)), 64);
}

/* Away from both ends and, where the format allows, at an odd offset: a fingerprint looks there
 * least. */
static int64_t seeded_position(struct canvas *canvas) {
    int64_t count = canvas->layout->spatial;
    int64_t s = count / 8 + generate_index(canvas->inputs->of->seed + canvas->draws++,
                                           canvas->instance, count - count / 4);
    return innorm_min(s + (offset_of(canvas, s) % 2 == 0), count - 1);
}

/* In a group only a few channels have spikes, so that each is still much of the variance: the
 * first, the last and one by the seed. */
static bool bears_spikes(const struct canvas *canvas) {
    int64_t channels = innorm_group_channels(&canvas->inputs->problem);
    int64_t place = canvas->instance % channels;
    return place == 0 || place == channels - 1 ||
           place == generate_index(canvas->inputs->of->seed, canvas->instance - place, channels);
}

/* Spikes saturate an 8-bit output or a bounded activation, and zeros say nothing of the variance.
 * These values, a few deviations large, show it. */
static void put_witnesses(const struct canvas *canvas, int spikes) {
    const innorm_problem *p = &canvas->inputs->problem;
    double bearing = fmin(3 / (double)innorm_group_channels(p), 1);
    double deviation = spike_size(p) * sqrt(bearing * spikes / (double)p->spatial);
    for (int i = 0; p->spatial >= LEAST_FOR_WITNESSES && i < WITNESSES; i++) {
        int rank = i / 2;
        double size = innorm_is_8bit(p->dtype) ? ceil(deviation * (rank + 1) * 0.75)
                                               : ldexp(power_of_two_below(deviation), rank - 1);
        put(canvas, p->spatial / 3 + i, size, i);
    }
}

void spikes_nudged(struct inputs *inputs, int round) {
    struct layout layout = layout_of(&inputs->problem);
    int64_t instances = layout.n * layout.c;
    int64_t chosen = innorm_min(generate_index(inputs->of->seed, -1, instances) | 1, instances - 1);
    chosen -= chosen % innorm_group_channels(&inputs->problem);
    for (int64_t i = 0; i < instances; i++) {
        struct canvas canvas = {inputs, &layout, i, 0};
        int spikes = 2 + (round >= 1 && i == chosen ? 2 : 0) + (round >= 2);
        put_witnesses(&canvas, 2);
        for (int turn = 0; bears_spikes(&canvas) && turn < spikes; turn++)
            put(&canvas, seeded_position(&canvas), spike_size(&inputs->problem), turn);
    }
}

/* The first position is left to a round of its own. */
static int edge_positions(int64_t count, int round, int64_t positions[MOST_SPIKES]) {
    int found = 0;
    if (round == 0) {
        for (int64_t back = 1; back <= 128 && back < count; back *= 2)
            positions[found++] = count - back;
        return found;
    }
    /* A multiple of every smaller power of two, so a boundary of any such block. */
    int64_t boundary = (int64_t)power_of_two_below((double)(count - 1));
    positions[found++] = 1;
    positions[found++] = boundary;
    positions[found++] = innorm_max(boundary - 1, 1);
    positions[found++] = count / 2;
    for (int64_t block = 2; block < count && block <= 1 << 14; block *= 2)
        if (count & block / 2)
            positions[found++] = count - count % block;
    return found;
}

void spikes_at_edges(struct inputs *inputs, int round) {
    struct layout layout = layout_of(&inputs->problem);
    double size = spike_size(&inputs->problem);
    int64_t positions[MOST_SPIKES] = {0};
    bool first = round == EDGES_ROUND_OF_FIRST;
    int fixed = first ? 1 : edge_positions(layout.spatial, round, positions);
    int seeded = first ? 1 : SEEDED_SPIKES;
    for (int64_t i = 0; i < layout.n * layout.c; i++) {
        struct canvas canvas = {inputs, &layout, i, 0};
        put_witnesses(&canvas, fixed + seeded);
        if (first ? i % innorm_group_channels(&inputs->problem) : !bears_spikes(&canvas))
            continue;
        for (int turn = 0; turn < seeded; turn++)
            put(&canvas, seeded_position(&canvas), size, turn + 1);
        for (int turn = 0; turn < fixed; turn++)
            put(&canvas, positions[turn], size, turn);
    }
}

void spikes_evenly(struct inputs *inputs, int64_t gap, double size) {
    struct layout layout = layout_of(&inputs->problem);
    for (int64_t i = 0; i < layout.n * layout.c; i++) {
        struct canvas canvas = {inputs, &layout, i, 0};
        for (int64_t s = gap / 2; s < layout.spatial; s += gap)
            put(&canvas, s, size, s / gap);
    }
}
