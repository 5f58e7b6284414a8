/* When a launch's first blocks start, what they ask L2 for, and what L2 keeps of their output. See
 * cuda/stagger.h. */
#include "tuned/plan/launch.h"

/* The teams, or lone blocks, that the device holds at once. */
struct first_wave {
    int64_t teams;
    double elements; /* of x, on each multiprocessor */
    bool is_last;
};

static struct first_wave first_wave_of(const struct tuned_task *task,
                                       const struct tuned_launch *launch) {
    int64_t parts = innorm_max(launch->shape.parts, 1), teams = launch->grid.blocks / parts;
    int64_t turns = launch->shape.path == PATH_RING ? launch->parameters.slab.slabs : teams;
    int64_t first = innorm_min(teams, launch->capacity / parts);
    double elements = (double)innorm_stored_elements(&task->problem);
    return (struct first_wave){first,
                               elements * (double)first / (double)turns / task->gpu.multiprocessors,
                               first >= turns};
}

/* A ring of one round gains nothing: its teams do not share multiprocessors. A tile of bytes
 * computes for as long as a heavy epilogue does. */
static double most_cycles(const struct tuned_task *task, const struct tuned_launch *launch,
                          struct first_wave wave) {
    if (task_is_given(task) || launch->shape.path == PATH_LOOSE)
        return 0;
    if (launch->shape.path == PATH_RING)
        return wave.is_last ? 0 : INFINITY;
    if (task->general || operation_of(&task->problem).activation >= ACTIVATION_SIGMOID ||
        (launch->shape.path == PATH_TILE && innorm_is_8bit(task->problem.dtype)))
        return 5000;
    return launch->key.planar && launch->shape.parts <= 1 ? 1400 : 2800;
}

/* Words are bound by instructions, so their pace goes by elements and not bytes. The head of x goes
 * to the first blocks where several others can wait, and is otherwise shared out among all. */
static void pace_words(const struct tuned_task *task, struct tuned_launch *launch, int64_t bytes) {
    struct words_parameters *p = &launch->parameters.words;
    const struct first_wave wave = first_wave_of(task, launch);
    int64_t blocks = innorm_min(launch->grid.blocks, launch->capacity);
    int64_t deep = innorm_ceil_div(blocks, task->gpu.multiprocessors);
    double cycles = wave.is_last ? fmin(wave.elements / 20, 2800) : fmin(wave.elements / 11, 8000);
    if (deep > 1 && launch->key.layout != WORDS_WIDE)
        p->stagger = stagger_over(wave.teams, cycles);
    bool to_first = deep > (wave.is_last ? 2 : 1) && !launch->grid.cooperative;
    int64_t piece =
        innorm_min(to_first ? HEAD_PIECE : HEAD_BYTES / blocks, bytes / launch->grid.blocks);
    p->head_blocks = (uint16_t)(piece >= 16 ? innorm_min(HEAD_BYTES / piece, blocks) : 0);
    p->head_vectors = (uint16_t)innorm_min(piece / 16, UINT16_MAX);
}

void launch_pace(const struct tuned_task *task, struct tuned_launch *launch) {
    const innorm_problem *problem = &task->problem;
    int64_t elements = innorm_stored_elements(problem), size = innorm_dtype_bytes(problem->dtype);
    if (launch->shape.path == PATH_WORDS) {
        pace_words(task, launch, elements * size);
        return;
    }
    const struct first_wave wave = first_wave_of(task, launch);
    *MEMBER_OF(launch, stagger) = with_head(
        stagger_of(wave.teams, wave.elements * (double)size, most_cycles(task, launch, wave)),
        (double)(elements * size), launch->grid.blocks);
    MEMBER_OF(launch, op)->keeps_output =
        launch->shape.path != PATH_RING &&
        elements * innorm_dtype_bytes(problem->output_dtype) <= task->gpu.l2_bytes / 3;
}
