#include "check/spikes.h"

#include "op/generate.h"
#include "tensor/dtype.h"
#include "tensor/layout.h"

enum {
    MOST_SPIKES = 24,
    SEEDED_SPIKES = 4,
    WITNESSES = 8,
    LEAST_FOR_WITNESSES = 64,
    MOST_CHANNEL_ENDS = 96
};

/* One group, as its channels end to end. Values are as stored, so 8-bit ones are steps. */
struct canvas {
    struct inputs *inputs;
    struct layout layout;
    int64_t count; /* of its values */
    int64_t group;
    int draws;
};

/* for (struct canvas canvas = before_first(inputs); next_group(&canvas);) */
static struct canvas before_first(struct inputs *inputs) {
    return (struct canvas){inputs, layout_of(&inputs->problem), case_group_size(inputs->of), -1, 0};
}

static bool next_group(struct canvas *canvas) {
    canvas->draws = 0;
    return ++canvas->group < case_elements(canvas->inputs->of) / canvas->count;
}

static int64_t offset_of(const struct canvas *canvas, int64_t position) {
    const struct layout *l = &canvas->layout;
    int64_t instance = (canvas->group * canvas->count + position) / l->spatial;
    return layout_offset(l, instance / l->c, instance % l->c, position % l->spatial);
}

/* Every other `turn` is negative, where the type allows. */
static void put(const struct canvas *canvas, int64_t s, double size, int64_t turn) {
    innorm_dtype dtype = canvas->inputs->problem.dtype;
    if (s >= 0 && s < canvas->count)
        dtype_store(dtype, canvas->inputs->tensor[op_of(canvas->inputs->of)->summed],
                    offset_of(canvas, s), turn % 2 && dtype != INNORM_UINT8 ? -size : size);
}

static double power_of_two_below(double value) {
    return exp2(floor(log2(value)));
}

/* The variance is near 1 while S allows it. Several squares of 64 still add up within fp16. */
static double spike_size(const struct canvas *canvas) {
    return innorm_is_8bit(canvas->inputs->problem.dtype)
               ? 127
               : fmin(power_of_two_below(sqrt((double)canvas->count / 2)), 64);
}

/* Away from both ends and, where the format allows, at an odd offset: a fingerprint looks there
 * least. */
static int64_t seeded_position(struct canvas *canvas) {
    int64_t count = canvas->count;
    int64_t s = count / 8 + generate_index(canvas->inputs->of->seed + canvas->draws++,
                                           canvas->group, count - count / 4);
    return innorm_min(s + (offset_of(canvas, s) % 2 == 0), count - 1);
}

/* Spikes saturate an 8-bit output or a bounded activation, and zeros say nothing of the variance.
 * These values, a few deviations large, show it. */
static void put_witnesses(const struct canvas *canvas, int spikes) {
    const innorm_problem *p = &canvas->inputs->problem;
    double deviation = spike_size(canvas) * sqrt(spikes / (double)canvas->count);
    for (int i = 0; canvas->count >= LEAST_FOR_WITNESSES && i < WITNESSES; i++) {
        int rank = i / 2;
        double size = innorm_is_8bit(p->dtype) ? ceil(deviation * (rank + 1) * 0.75)
                                               : ldexp(power_of_two_below(deviation), rank - 1);
        put(canvas, canvas->count / 3 + i, size, i);
    }
}

void spikes_nudged(struct inputs *inputs, int round) {
    int64_t groups = inputs->problem.n * innorm_groups(&inputs->problem);
    int64_t chosen = innorm_min(generate_index(inputs->of->seed, -1, groups) | 1, groups - 1);
    for (struct canvas canvas = before_first(inputs); next_group(&canvas);) {
        int spikes = 2 + (round >= 1 && canvas.group == chosen ? 2 : 0) + (round >= 2);
        put_witnesses(&canvas, 2);
        for (int turn = 0; turn < spikes; turn++)
            put(&canvas, seeded_position(&canvas), spike_size(&canvas), turn);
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

/* More spikes would each be too little of the variance, so in wider groups they take turns. */
static void spikes_at_channel_ends(struct inputs *inputs) {
    int64_t channels = innorm_group_channels(&inputs->problem), spatial = inputs->problem.spatial;
    int64_t step = innorm_ceil_div(channels, MOST_CHANNEL_ENDS);
    for (struct canvas canvas = before_first(inputs); next_group(&canvas);) {
        put_witnesses(&canvas, (int)(channels / step));
        for (int64_t c = canvas.group % step; c < channels; c += step)
            put(&canvas, (c + 1) * spatial - 1, spike_size(&canvas), c / step);
    }
}

void spikes_at_edges(struct inputs *inputs, int round) {
    if (round == EDGES_ROUND_OF_CHANNELS) {
        spikes_at_channel_ends(inputs);
        return;
    }
    int64_t positions[MOST_SPIKES] = {0};
    bool first = round == EDGES_ROUND_OF_FIRST;
    int fixed = first ? 1 : edge_positions(case_group_size(inputs->of), round, positions);
    int seeded = first ? 1 : SEEDED_SPIKES;
    for (struct canvas canvas = before_first(inputs); next_group(&canvas);) {
        put_witnesses(&canvas, fixed + seeded);
        for (int turn = 0; turn < seeded; turn++)
            put(&canvas, seeded_position(&canvas), spike_size(&canvas), turn + 1);
        for (int turn = 0; turn < fixed; turn++)
            put(&canvas, positions[turn], spike_size(&canvas), turn);
    }
}

void spikes_evenly(struct inputs *inputs, int64_t gap, double size) {
    for (struct canvas canvas = before_first(inputs); next_group(&canvas);)
        for (int64_t s = gap / 2; s < canvas.count; s += gap)
            put(&canvas, s, size, s / gap);
}
