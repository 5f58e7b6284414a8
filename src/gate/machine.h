/* How the machine moved between two runs, told from the code that did not change: the copy. */
#ifndef GATE_MACHINE_H
#define GATE_MACHINE_H

#include "result/result.h"

/* One case in both runs. Either side may be NULL. */
struct case_pair {
    const struct case_result *base_case, *new_case;
};

/* Over the whole run, a copy's new time is scale * its old one + offset_us. */
struct machine {
    double scale;
    double offset_us;
    bool offset_known;       /* else it is 0, and the scale takes it in */
    size_t copies;           /* that the fit rests on */
    double drift;            /* one row's deviation from process to process, as a fraction */
    bool gpu;                /* whose samples, unlike a CPU's, are steady unless disturbed */
    const char *disturbance; /* why no row of the new run can be called slower, or NULL */
};

/* The machine of two rows that were measured together. */
extern const struct machine machine_unmoved;

/* False if memory runs out. */
bool machine_fit(struct machine *machine, const struct result *new_run,
                 const struct case_pair *pairs, size_t count);

/* Why `row`, of the new case, cannot be called slower, or NULL. */
const char *machine_disturbance(const struct machine *machine, struct case_pair pair,
                                const struct row *row);

/* What the machine alone may have multiplied a time by. */
struct factor_range {
    double least, most;
};
struct factor_range machine_factors(const struct machine *machine, struct case_pair pair,
                                    double base_us);

/* What a pass may put down to the machine, as factors of a time: what it did to every launch, and
 * all that it did to the case's copy. */
struct credit {
    double launches, in_all;
};
struct credit machine_credit(const struct machine *machine, struct case_pair pair, double base_us);

/* Whether the case has peers, and none of them slowed along with its copy. */
bool machine_peers_disagree(const struct machine *machine, struct case_pair pair);

/* Leaves *text alone if there is nothing to say. */
void machine_describe(char **text, const struct machine *machine, const struct result *base_run);

#endif
