/* The command that shows a row's failure again. */
#ifndef RUN_REPRODUCE_H
#define RUN_REPRODUCE_H

#include "run/runner.h"

/* Sets `reproduce`. A fault that showed only in or after timing needs a `timed` run. */
void reproduce_row(const struct runner *runner, const struct bench_case *c, struct row *row,
                   bool timed);

#endif
