/* A case's tensors on the device, each between guard bands:
 *
 *     weights, small outputs | set 0 | set 1 | ...      a set is  its inputs | its large outputs
 *
 * In place, a provider is given y for x too, and x keeps the values that y is reset to. */
#ifndef RUN_BUFFERS_H
#define RUN_BUFFERS_H

#include "device/device.h"
#include "op/inputs.h"

enum { GUARD_BYTES = 4096 };

/* Cold launches rotate over this many times the last-level cache. */
enum { COLD_CACHE_MULTIPLE = 6, MIN_COLD_SETS = 2, MAX_COLD_SETS = 256, MIN_GPU_LAUNCHES = 6 };

/* A guard band, the body, and another band. All zeros for a tensor that is not in use. */
struct region {
    char *start;
    size_t lead, bytes, size; /* of the first band, of the body, and of all three */
};

/* `shift` moves the body off its alignment. */
struct region region_of(size_t bytes, size_t shift);
struct device_span region_whole(struct region region);
struct device_span region_body(struct region region);
struct device_span region_before(struct region region);
struct device_span region_after(struct region region);

struct buffers {
    struct device *device;
    const struct op *op;
    bool in_place;
    struct tensor_form forms[TENSOR_COUNT];
    struct region regions[TENSOR_COUNT]; /* with no `start` */
    size_t offsets[TENSOR_COUNT];        /* from `base`, in set 0 */
    size_t inputs_at, outputs_at;        /* likewise, of a set's first of each kind */
    size_t stride;                       /* from one set to the next */
    size_t moved_bytes;                  /* that a launch reads and writes */
    size_t touched_bytes;                /* the same, counting x and y once in place */
    int sets;

    char *base; /* buffers_bytes() of device memory, which the caller provides */
    const struct inputs *inputs;
    uint64_t loaded[TENSOR_COUNT]; /* the digests of the inputs' whole regions */
};

/* Lays out one set. */
void buffers_plan(struct buffers *buffers, struct device *device, const struct bench_case *c);

/* The sets that make launches cold. */
int buffers_cold_sets(const struct buffers *buffers);

size_t buffers_bytes(const struct buffers *buffers, int sets);

/* Fills every set with the inputs. */
bool buffers_load(struct buffers *buffers, struct error *err);

/* Gives the set other inputs, from the host or the device. In place, y is not reset. */
void buffers_show(const struct buffers *buffers, int set, void *const from[TENSOR_COUNT]);

/* In place, gives y the set's x. */
void buffers_reset_set(const struct buffers *buffers, int set);

/* Fills the set's outputs and their guard bands with `byte`, and then resets y if it is x. */
void buffers_poison(const struct buffers *buffers, int set, int byte);

/* In place, gives every set the input of set 0, in a few calls. */
void buffers_reset(const struct buffers *buffers);

struct region buffers_region(const struct buffers *buffers, enum tensor tensor, int set);
struct device_span buffers_output(const struct buffers *buffers,
                                  int set); /* the operation's main one */
innorm_tensors buffers_tensors(const struct buffers *buffers, int set);

/* What the copy limit moves: `moved_bytes` in all, from the set's inputs to its output. */
innorm_problem buffers_copy_problem(const struct buffers *buffers);
innorm_tensors buffers_copy_tensors(const struct buffers *buffers, int set);

#endif
