/* The verdict on one row of a comparison. docs/gate.md gives the reasoning. */
#ifndef GATE_CHANGE_H
#define GATE_CHANGE_H

#include "gate/compare.h"
#include "gate/machine.h"

struct change_rule {
    struct machine machine;
    bool versus, by_vs_copy;
    double z_shown;     /* normal deviations that show a change, in any of all the rows */
    double z_ruled_out; /* and that rule one out in a single row */
};

void change_rule_allow_for(struct change_rule *rule, size_t row_count);

/* From a row's cases, rows, times and threshold, works out its ratio, interval, change and note. */
void change_judge(struct compared_row *row, const struct change_rule *rule);

#endif
