#include "measurements.h"

#include "tuned/plan/cost.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

enum { MOST_NUMBERS = 12, CASE_NUMBERS = 10 };

struct line {
    char *words[2]; /* the first, and a case's id */
    double numbers[MOST_NUMBERS];
    int count;
};

/* Of the latest case. */
struct tasks {
    struct tuned_task forward;
    struct backward_task backward;
};

/* No device is here to ask. */
static int recorded_blocks, recorded_capacity;

static int occupancy(const struct tuned_task *task, struct kernel_key key, int threads,
                     int shared) {
    (void)task, (void)key, (void)threads, (void)shared;
    return recorded_blocks;
}

static int clusters(const struct tuned_task *task, const struct tuned_launch *launch) {
    (void)task;
    return recorded_capacity / launch->shape.parts;
}

static int backward_occupancy(const void *kernel, int threads, int shared) {
    (void)kernel, (void)threads, (void)shared;
    return recorded_blocks;
}

static int backward_clusters(const struct gpu_grid *grid) {
    return recorded_capacity / (int)grid->height;
}

static const void *any_kernel(innorm_dtype dtype, struct backward_key key) {
    (void)dtype;
    return backward_is_compiled(key) ? "" : NULL;
}

static struct line split(char *text) {
    struct line line = {.words = {strtok(text, " \r\n")}};
    if (line.words[0] && strcmp(line.words[0], "case") == 0)
        line.words[1] = strtok(NULL, " \r\n");
    for (char *word; line.count < MOST_NUMBERS && (word = strtok(NULL, " \r\n"));)
        line.numbers[line.count++] = strtod(word, NULL);
    return line;
}

static void *grown(void *array, size_t count, size_t size) {
    array = reallocarray(array, count + 1, size);
    if (!array)
        abort();
    return array;
}

static void add_case(struct measurements *all, struct tasks *tasks, const struct line *line) {
    const double *n = line->numbers;
    struct tuned_task *task = &tasks->forward;
    task->problem = (innorm_problem){.n = (int64_t)n[0],
                                     .c = (int64_t)n[1],
                                     .spatial = (int64_t)n[2],
                                     .dtype = (innorm_dtype)n[3],
                                     .output_dtype = (innorm_dtype)n[4],
                                     .format = (innorm_format)n[5],
                                     .activation = (innorm_activation)n[6],
                                     .output_scale = 1,
                                     .groups = (int64_t)n[10],
                                     .flags = (uint64_t)n[11]};
    task_prepare(task, (enum alignment)n[7], n[8] != 0);
    tasks->backward.problem = task->problem;
    tasks->backward.gpu = task->gpu;
    backward_prepare(&tasks->backward, true, false);
    all->cases = grown(all->cases, all->count, sizeof *all->cases);
    struct timed_case *added = &all->cases[all->count++];
    *added = (struct timed_case){.copy_us = n[9], .best_us = INFINITY};
    snprintf(added->id, sizeof added->id, "%s", line->words[1]);
}

static bool add_shape(struct timed_case *of, const struct tasks *tasks, const struct line *line) {
    struct launch_shape shape = {0};
    struct tuned_launch forward;
    struct backward_launch backward;
    if (shape_parse(line->words[0], &shape, NULL) != INNORM_OK || !(line->numbers[2] > 0))
        return false;
    recorded_blocks = (int)line->numbers[0];
    recorded_capacity = (int)line->numbers[1];
    bool is_backward = shape.path == PATH_BACKWARD;
    if (is_backward ? backward_build(&tasks->backward, backward_of_shape(shape), &backward)
                    : launch_build(&tasks->forward, &shape, &forward))
        return true;
    struct work work = is_backward ? backward_work(&tasks->backward, &backward)
                                   : launch_work(&tasks->forward, &forward);
    of->shapes = grown(of->shapes, of->count, sizeof *of->shapes);
    struct timed_shape *added = &of->shapes[of->count++];
    added->family = work.family;
    cost_terms(&work, added->terms);
    added->us = line->numbers[2];
    of->best_us = fmin(of->best_us, added->us);
    return true;
}

static bool add_line(struct measurements *all, struct tasks *tasks, const struct line *line) {
    const double *n = line->numbers;
    struct gpu_properties *gpu = &tasks->forward.gpu;
    if (strcmp(line->words[0], "gpu") == 0 && line->count == 6) {
        *gpu = (struct gpu_properties){(int)n[0], (int)n[1], (int)n[2],
                                       (int)n[3], (int)n[4], (int)n[5]};
        return true;
    }
    if (line->words[1] && line->count >= CASE_NUMBERS && gpu->multiprocessors > 0) {
        add_case(all, tasks, line);
        return true;
    }
    return line->count == 3 && all->count > 0 &&
           add_shape(&all->cases[all->count - 1], tasks, line);
}

size_t measurements_read(struct measurements *all, FILE *in) {
    struct tasks tasks = {{.occupancy = occupancy, .clusters = clusters},
                          {.kernels.find = any_kernel,
                           .occupancy = backward_occupancy,
                           .clusters_at_once = backward_clusters}};
    char text[512];
    *all = (struct measurements){0};
    for (size_t number = 1; fgets(text, sizeof text, in); number++) {
        struct line line = split(text);
        if (line.words[0] && !add_line(all, &tasks, &line))
            return number;
    }
    return 0;
}

void measurements_free(struct measurements *all) {
    for (size_t i = 0; i < all->count; i++)
        free(all->cases[i].shapes);
    free(all->cases);
}
