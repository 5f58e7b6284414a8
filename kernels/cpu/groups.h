/* Each channel's moments as they would be if it were normalized alone, to the same effect. */
#ifndef INNORM_CPU_GROUPS_H
#define INNORM_CPU_GROUPS_H

#include "moments.h"

/* From the measured ones of `count` channels, which are whole groups. */
void innorm_cpu_pool(const innorm_problem *p, const innorm_tensors *tensors, int64_t first_instance,
                     int64_t count, struct moments *channels);

/* From the given statistics. */
void innorm_cpu_take_given(const innorm_problem *p, const innorm_tensors *tensors,
                           const struct slab *slab, struct moments *channels);

#endif
