#include "tuned/plan/family.h"

/* With given statistics, short instances are bundled up to about the vectors of a block. */
enum { GIVEN_BUNDLE_VECTORS = 2048, MOST_GIVEN_BUNDLE = 256 };
enum { MOST_TABLE_CHANNELS = 8192, TERMS_BYTES = 16, POOLED_COLUMN_BYTES = 20 };

int64_t family_bundle(const struct tuned_task *task) {
    const innorm_problem *p = &task->problem;
    if (!task_is_planar(task) || !task_is_given(task))
        return task_is_planar(task) ? innorm_group_channels(p) : 1;
    int64_t bundle =
        innorm_min(GIVEN_BUNDLE_VECTORS * task->vector / p->spatial, MOST_GIVEN_BUNDLE);
    /* A small tensor still gives every multiprocessor a slab. */
    bundle = innorm_max(innorm_min(bundle, p->n * p->c / task->gpu.multiprocessors), 1);
    while (p->n * p->c % bundle)
        bundle--;
    return bundle;
}

static bool vectors_touch_two_groups(const struct tuned_task *task) {
    int64_t size = innorm_pooled_channels(&task->problem);
    return task->vector - innorm_gcd(size, task->vector) <= size;
}

bool family_needs_general(const struct tuned_task *task, struct kernel_key key) {
    const innorm_problem *p = &task->problem;
    if (innorm_post_op_count(p) || innorm_is_8bit(p->dtype))
        return true;
    if (key.path == PATH_RING)
        return key.planar && key.irregular;
    return !key.planar &&
           (key.irregular || !(task_is_given(task) || vectors_touch_two_groups(task)));
}

static const char *fill_counts(const struct tuned_task *task, struct family_parameters *family) {
    const innorm_problem *p = &task->problem;
    if (p->n * p->c > INT32_MAX / 2)
        return "it has more instances than 32 bits count";
    family->group_channels = fastdiv_by((uint32_t)innorm_group_channels(p));
    family->channels = fastdiv_by((uint32_t)p->c);
    family->spatial = p->spatial;
    return NULL;
}

static void count_whole_groups(const struct tuned_task *task, struct slab_parameters *p) {
    p->op.inverse_count =
        (float)(1 / (double)(innorm_group_channels(&task->problem) * task->problem.spatial));
}

static const char *fill_bundle(const struct tuned_task *task, struct tuned_launch *launch) {
    struct family_parameters *family = &launch->parameters.family;
    if (launch->shape.instance_lanes)
        return "instance_lanes is not for groups, given statistics or post-ops";
    if (task->problem.spatial < task->vector || task->sheet_elements > INT32_MAX / 2 ||
        task->bundle > MOST_TABLE_CHANNELS)
        return "such instances, or so many in a group, need the loose path";
    family->pixels = fastdiv_by((uint32_t)task->problem.spatial);
    family->bundle = (int)task->bundle;
    count_whole_groups(task, &family->slab);
    return NULL;
}

static const char *fill_columns(const struct tuned_task *task, struct tuned_launch *launch) {
    struct family_parameters *family = &launch->parameters.family;
    const struct slab_parameters *p = &family->slab;
    int64_t size = innorm_pooled_channels(&task->problem);
    bool whole = (p->sheets_per_sample.divisor == 1 || task->block_channels % size == 0) &&
                 (p->width.divisor % size == 0 ||
                  (p->slabs_per_sheet.divisor == 1 && !key_sums_groups(launch->key)));
    if (!whole || p->width.divisor > MOST_TABLE_CHANNELS)
        return "a slab must be whole groups";
    family->slab_groups = task_is_given(task) ? 1 : (int)(p->width.divisor / size);
    int64_t lanes =
        innorm_min(innorm_min(launch->shape.threads / family->slab_groups, 2 * size - 1), 32);
    family->group_shift = floor_log2(innorm_max(lanes, 1));
    if (key_sums_groups(launch->key) &&
        family->slab_groups * TUNED_PIVOT_SAMPLES > launch->shape.threads)
        return "the resident path needs eight threads for each group of a slab";
    return NULL;
}

const char *family_fill(const struct tuned_task *task, struct tuned_launch *launch) {
    if (task_is_given(task) && (launch->shape.path != PATH_RESIDENT || launch->shape.cooperative))
        return "with given statistics, blocks neither loop nor cooperate";
    const char *fault = fill_counts(task, &launch->parameters.family);
    return fault ? fault : (task_is_planar(task) ? fill_bundle : fill_columns)(task, launch);
}

static int aligned_to_16(int bytes) {
    return (bytes + 15) & -16;
}

/* The groups' results and pivots, the columns' terms, a total of zeros, and the entries. */
int family_lay_out_groups(const struct tuned_task *task, struct tuned_launch *launch) {
    struct family_parameters *family = &launch->parameters.family;
    struct slab_parameters *p = &family->slab;
    int64_t size = innorm_pooled_channels(&task->problem), v = task->vector;
    int groups = family->slab_groups;
    int most_vectors = (int)innorm_ceil_div(size + v - innorm_gcd(size, v), v);
    count_whole_groups(task, p);
    /* No more lanes than have work, since each doubling costs two more rounds of shuffles. */
    int64_t lanes =
        innorm_max(innorm_ceil_div((int64_t)most_vectors * p->rows, TUNED_GROUP_ENTRIES),
                   innorm_ceil_div(p->parts.divisor, 3));
    if (launch->shape.cooperative)
        lanes = innorm_min(lanes, gpu_board_members(groups));
    p->lanes_shift =
        floor_log2(innorm_min(innorm_min(launch->shape.threads / groups, 2 * lanes - 1), 32));
    p->pivots_offset = 8 * groups;
    family->table_offset = aligned_to_16(p->pivots_offset + 4 * groups);
    p->entries_offset = family->table_offset +
                        3 * 4 * (int)(p->row_vectors.divisor * TUNED_TABLE_PITCH(v, 4, false)) + 8;
    p->entry_pitch = most_vectors * p->rows | 1; /* or the groups would share banks */
    return p->entries_offset + (task_is_given(task) ? 0 : 8 * groups * p->entry_pitch);
}

int family_add_table(struct tuned_launch *launch, int bytes) {
    struct family_parameters *family = &launch->parameters.family;
    if (!launch->key.family || key_sums_groups(launch->key))
        return bytes;
    family->table_offset = aligned_to_16(bytes);
    return family->table_offset + (launch->key.planar
                                       ? TERMS_BYTES * family->bundle
                                       : POOLED_COLUMN_BYTES * (int)family->slab.width.divisor);
}

const char *family_build_loose(const struct tuned_task *task, struct tuned_launch *launch) {
    const innorm_problem *problem = &task->problem;
    struct family_parameters *family = &launch->parameters.family;
    const char *fault = fill_counts(task, family);
    int64_t bundle = family_loose_bundle(task), size = bundle * problem->spatial;
    int64_t parts = innorm_max(launch->shape.parts, 1), rows = parts * launch->shape.threads;
    if (fault || size / rows > INT32_MAX / 2)
        return fault ? fault : "it needs more steps than 32 bits count";
    int64_t slabs = problem->n * problem->c / bundle, teams = innorm_min(slabs, INT32_MAX / parts);
    launch->grid.shared_bytes = TUNED_PLANAR_SCRATCH;
    launch->grid.cooperative = parts > 1 && !task_is_given(task);
    if (launch->grid.cooperative) {
        int64_t fit =
            task->occupancy(task, launch->key, launch->shape.threads, TUNED_PLANAR_SCRATCH);
        teams = innorm_min(teams, innorm_max(fit * task->gpu.multiprocessors / parts, 1));
        launch->workspace_bytes = 2 * sizeof(uint64_t) * (size_t)(teams * parts);
    }
    launch->grid.blocks = (uint32_t)(teams * parts);
    family->bundle = (int)bundle;
    family->slab = (struct slab_parameters){
        .op = operation_of(problem),
        .channels = problem->c,
        .block_channels = (uint32_t)task->block_channels,
        .width = fastdiv_by((uint32_t)task->block_channels),
        .sheet_elements = problem->spatial * task->block_channels,
        .sheets_per_sample =
            fastdiv_by((uint32_t)innorm_ceil_div(problem->c, task->block_channels)),
        .slabs = (uint32_t)slabs,
        .teams = (uint32_t)teams,
        .parts = fastdiv_by((uint32_t)parts),
        .steps = (int)(size / rows),
        .long_rows = (uint32_t)(size % rows),
    };
    count_whole_groups(task, &family->slab);
    return NULL;
}
