/* What the GPU was going through while it was timed. One reading, a case's `conditions` and a run's
 * environment share these keys, each absent where the card did not say:
 *
 *     lowest_clock_mhz, lowest_memory_clock_mhz
 *     other_gpu_processes    the most seen at once
 *     throttling             a list of the reasons seen, empty for none
 */
#ifndef RESULT_CONDITIONS_H
#define RESULT_CONDITIONS_H

#include "result/result.h"

/* Leaves in `into` the worse of the two for each key. Either may be NULL. */
void conditions_fold(cJSON *into, const cJSON *from);

/* Makes the environment's conditions the worst of those of the cases. */
void conditions_sum_up(struct result *result);

/* Why the run's times are in doubt, which the caller frees; NULL if they are not. */
char *conditions_warning(const struct result *result);

#endif
