/* Made-up runs with a known slowdown, put through the real comparison. docs/gate.md states the
 * noise that they have. */
#ifndef GATE_SIMULATION_H
#define GATE_SIMULATION_H

#include "gate/compare.h"

enum procedure {
    BY_COMPARE,  /* one run of each side */
    BY_BASELINE, /* the suspect cases are measured again */
    BY_ROUNDS    /* scripts/perf-gate.sh */
};
enum { SIMULATION_MOST_ROWS = 40 };

struct scenario {
    enum procedure procedure;
    int rows;        /* one to a case */
    double slowdown; /* of one of them, in percent */
    double machine;  /* by how many percent everything in the new runs is slower */
};

/* Shares of the trials. */
struct chances {
    double pass, regressed, undecided;
};

/* The same arguments always give the same answer. */
struct chances simulate(struct scenario scenario, int trials);

#endif
