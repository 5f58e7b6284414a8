/* One candidate of one provider, prepared for a case.
 *
 * A provider's failure goes into its contender's status. A function here, in trial.h or in
 * sampling.h returns false only where the worker cannot go on. */
#ifndef RUN_CONTENDER_H
#define RUN_CONTENDER_H

#include "check/judge.h"
#include "providers/plugin.h"
#include "run/stage.h"

/* The last output of a provider that the host judged. An identical one is not judged again. */
struct judged {
    bool exists;
    uint64_t digest;
    struct innorm_setup setup; /* its terms */
    struct verdict verdict;
    double baseline_difference;
};

/* A provider's place in a case. */
struct entry {
    struct stage *stage;
    int slot;
    const struct innorm_provider *provider;
    struct plugin *plugin; /* NULL for a built-in */
    const char *name, *options;
    const char *tuning; /* in place of `options` for the next contender, or NULL */
    /* Where `known` is set, an output that is near it passes without the host's judgement. */
    struct device_nearness anchor;
    bool is_copy, searches, dies_in_capture;
    struct row *row;
    struct judged judged;
    struct contender *best; /* the candidate that stands for it, or NULL */
};

struct contender {
    struct entry *entry;
    enum row_status status;
    struct error reason;

    struct innorm_job job;
    innorm_tensors job_tensors;
    struct innorm_setup setup;
    bool prepared;
    struct region workspace;
    struct device_recording recording; /* with no launches until it is first timed */
    int first_set;                     /* of the recording's last replay */
    innorm_status refusal;             /* of the last launch */
    bool strays;                       /* it leaves work on another stream */

    int trials;
    struct judged output; /* of the last trial */
    double launch_us;     /* the least that one checked launch took, by the host's clock */

    unsigned probes, fragile;  /* those that ran, and that it gave out on: 1 << probe each */
    const char *failed_probe;  /* the name of the one that made it wrong */
    const char *running_probe; /* for the row of a crash */
    uint64_t fresh_digest;     /* of its output for `fresh` */
    unsigned wavered;          /* samples that left other bits than those judged */

    struct timing timing;
    double spent_us; /* on the samples in `timing` */
};

/* A job of the entry's, which points to `tensors`. */
struct innorm_job entry_job(const struct entry *entry, innorm_tensors *tensors);

/* Sets *made even on failure, unless memory ran out. `candidate` must outlive it. */
bool contender_prepare(struct contender **made, struct entry *entry, const char *candidate,
                       struct error *err);

/* Also takes NULL. */
void contender_free(struct contender *contender);

/* How many sets a replay covers, from `first_set` on. */
static inline int contender_replay_sets(const struct contender *contender) {
    return (int)innorm_min(contender->entry->stage->stretch_sets, contender->recording.launches);
}

innorm_tensors contender_tensors(const struct contender *contender, int set);

/* Enqueues one launch. */
bool contender_launch(struct contender *contender, int set, struct error *err);

/* One launch on `set`, and the wait for it. */
bool contender_launch_alone(struct contender *contender, int set, struct error *err);

void contender_step(const struct contender *contender, enum phase phase);

void contender_fail(struct contender *contender, enum row_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

void contender_fail_probe(struct contender *contender, enum probe probe, const char *fault);

/* For a failed launch or wait, whose cause is in `err`: blames the contender, and returns whether
 * the device still works. */
bool contender_blame(struct contender *contender, struct error *err);

#endif
