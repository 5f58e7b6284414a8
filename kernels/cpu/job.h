/* One thread's work on a call. schedule.c says which slabs and when, and an operation's `passes`
 * what is done to them. Between the two passes, each channel of a slab has a record of its sums. */
#ifndef INNORM_CPU_JOB_H
#define INNORM_CPU_JOB_H

#include "moments.h"

struct job {
    const struct cpu_plan *plan;
    const innorm_tensors *tensors;
    const struct cpu_kernels *kernels;
    enum epilogue_class kind;
    int thread, threads; /* fewer than planned inside another parallel region */
    char *totals;        /* the records of a bundle */
    struct coefficients k;
};

struct share {
    int64_t first, end;
};

static inline struct share my_share(const struct job *job, int64_t tasks) {
    return (struct share){tasks * job->thread / job->threads,
                          tasks * (job->thread + 1) / job->threads};
}

struct passes {
    size_t record_bytes;
    size_t (*own_bytes)(
        const struct cpu_plan *plan); /* at the start of the workspace; may be NULL */
    enum epilogue_class (*class_of)(const struct cpu_plan *plan, const innorm_tensors *tensors);
    void (*measure)(struct job *job, const struct task *task, void *records);
    /* Adds `added` more pixels to `width` records that have `seen` so far; none, if that is 0. */
    void (*merge)(const struct job *job, void *total, int64_t seen, const void *more, int64_t added,
                  int width);
    /* For the job's totals, which are of `channels` channels and whole groups. */
    void (*pool)(const struct job *job, int64_t first_instance, int64_t channels);
    /* Fills in job->k. One thread is told to `save` what is wanted of the slab. */
    void (*conclude)(struct job *job, const struct slab *slab, const void *totals, bool save);
    void (*write)(const struct job *job, const struct task *task);
    void (*finish)(const struct job *job); /* by every thread; may be NULL */
};

extern const struct passes innorm_cpu_forward, innorm_cpu_backward;

/* In place of measuring a slab. */
void innorm_cpu_take_given(const struct job *job, const struct slab *slab);

#endif
