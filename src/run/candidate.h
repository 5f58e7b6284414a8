/* One candidate of one provider, prepared for a case.
 *
 * A provider's failure goes into its candidate's status. A function here, in trial.h or in
 * sampling.h returns false only where the worker cannot go on. */
#ifndef RUN_CANDIDATE_H
#define RUN_CANDIDATE_H

#include "check/judge.h"
#include "providers/plugin/plugin.h"
#include "run/workload.h"

/* The last output of a provider that the host judged. An identical one is not judged again. */
struct judged {
    bool exists;
    uint64_t digests[TENSOR_COUNT];
    struct innorm_setup setup; /* its terms */
    struct verdict verdict;
    double baseline_difference;
};

/* A provider's place in a case. */
struct participant {
    struct workload *workload;
    int slot;
    const struct innorm_provider *provider;
    struct plugin *plugin; /* NULL for a built-in */
    const char *name, *options;
    const char *tuning; /* in place of `options` for the next candidate, or NULL */
    bool is_copy, searches, dies_in_capture;
    struct row *row;
    struct judged judged;
    struct candidate *best; /* the candidate that stands for it, or NULL */
};

struct candidate {
    struct participant *participant;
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
    uint64_t fresh_digests[TENSOR_COUNT]; /* of its output for `fresh` */
    unsigned wavered;                     /* samples that left other bits than those judged */

    struct timing timing;
    double spent_us; /* on the samples in `timing` */
};

/* A job of the participant's, which points to `tensors`. */
struct innorm_job participant_job(const struct participant *participant, innorm_tensors *tensors);

/* Sets *made even on failure, unless memory ran out. `name` must outlive it. */
bool candidate_prepare(struct candidate **made, struct participant *participant, const char *name,
                       struct error *err);

/* Also takes NULL. */
void candidate_free(struct candidate *candidate);

/* How many sets a replay covers, from `first_set` on. */
static inline int candidate_replay_sets(const struct candidate *candidate) {
    return (int)innorm_min(candidate->participant->workload->stretch_sets,
                           candidate->recording.launches);
}

innorm_tensors candidate_tensors(const struct candidate *candidate, int set);

/* Enqueues one launch. */
bool candidate_launch(struct candidate *candidate, int set, struct error *err);

/* One launch on `set`, and the wait for it. Its results are then in the set's outputs. */
bool candidate_launch_alone(struct candidate *candidate, int set, struct error *err);

/* Brings the results of the last replay there too, if the provider keeps them elsewhere. */
bool candidate_collect_replay(struct candidate *candidate, struct error *err);

void candidate_step(const struct candidate *candidate, enum phase phase);

void candidate_fail(struct candidate *candidate, enum row_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

void candidate_fail_probe(struct candidate *candidate, enum probe probe, const char *fault);

/* For a failed launch or wait, whose cause is in `err`: blames the candidate, and returns whether
 * the device still works. */
bool candidate_blame(struct candidate *candidate, struct error *err);

#endif
