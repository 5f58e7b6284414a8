/* One thread's work on a call. schedule.c says which slabs and when, and an operation's `passes`
 * what is done to them. Between the two passes, each channel of a slab has a record of its sums. */
#ifndef INNORM_CPU_JOB_H
#define INNORM_CPU_JOB_H

#include "moments.h"

struct share {
    int64_t first, end;
};

/* A round is what a thread measures before it can write any of it: a bundle, or its share of a
 * wave. Its turns are the bundle's slabs, or the wave's parts. */
struct backlog {
    int64_t first_slab;
    struct share turns;
    int64_t opened;       /* the turns from this one on have been written, or begun */
    const char *partials; /* of a wave */
};

/* Places in x, in elements. */
struct pace {
    int64_t start, end; /* of the round that is being measured */
    int64_t next;       /* where the one after it starts */
    int64_t matched;    /* as much has been written as was measured before this */
    int64_t lead;
    int64_t backlog_to_next;
    int64_t rounds;    /* begun */
    struct task task;  /* of the open turn */
    int64_t unwritten; /* of its pixels */
};

struct job {
    const struct cpu_plan *plan;
    const innorm_tensors *tensors;
    const struct cpu_kernels *kernels;
    enum epilogue_class kind;
    write_pass *write;
    int thread, threads;    /* fewer than planned inside another parallel region */
    char *totals;           /* the records of a bundle */
    struct backlog backlog; /* the round that is measured and not yet written */
    struct pace pace;
    struct coefficients k;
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
    void (*finish)(const struct job *job); /* by every thread; may be NULL */
};

extern const struct passes innorm_cpu_forward, innorm_cpu_backward;

/* Makes ready to write the backlog's next turn: job->k, and the task's slab and pixels. False if
 * there is none. */
bool innorm_cpu_open_turn(struct job *job, struct task *task);

void innorm_cpu_begin_round(struct job *job, int64_t start, int64_t end, int64_t next);

/* Fills in the rest of a first pass's task, from its slab and pixels. */
void innorm_cpu_pace_measuring(struct job *job, struct task *task);

/* Writes what is left of the backlog, once the round after it is measured. */
void innorm_cpu_catch_up(struct job *job);

/* The same with no round to measure meanwhile. */
void innorm_cpu_write_backlog(struct job *job);

/* In place of measuring a slab. */
void innorm_cpu_take_given(const struct job *job, const struct slab *slab);

#endif
