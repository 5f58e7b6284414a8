/* A case's defaults, and what follows from its keys. */
#ifndef CONFIG_CASE_H
#define CONFIG_CASE_H

#include "op/case.h"

#include <cjson/cJSON.h>

/* To build a case in code: case_init, set what differs, case_finish. */

/* Every key at its default, with C = 1 and rank 5. output_dtype is fp16, like dtype: set both. */
void case_init(struct bench_case *c);

/* Derives problem.spatial, its flags and the id from the other fields. */
void case_finish(struct bench_case *c);

/* The error units allowed to `provider`; anything from a ':' on in its name is ignored. */
double case_tolerance(const struct bench_case *c, const char *provider);

/* A new object that reads back as a config of this one case: N, C, D, H, W, dtype, format and every
 * other key that is in use and has a value. It has no "id". NULL if memory runs out. */
cJSON *case_to_json(const struct bench_case *c);

/* "--shape 2x3x5 --dtype fp32 --format nchw --set epsilon=0.001", quoted for a shell: the flags
 * that run this case. The caller frees it. NULL if memory runs out. */
char *case_to_flags(const struct bench_case *c);

#endif
