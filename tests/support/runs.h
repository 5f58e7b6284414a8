/* Cases through the real runner. A test program that uses this must not start OpenMP or CUDA. */
#ifndef SUPPORT_RUNS_H
#define SUPPORT_RUNS_H

#include "classic/variants.h"
#include "config/config.h"
#include "support/testing.h"
#include "worker/run.h"

#define NAME_AND_COMMA(variant, ...) #variant ","
#define OUR_GPU_PROVIDERS CLASSIC_VARIANTS(NAME_AND_COMMA) "tuned"

void skip_without_gpu(void);

/* Runs the providers of `table` that `names` chooses, and fails the test unless every case is
 * reported. The caller frees the result. */
struct result run_providers(const struct provider_table *table, const char *names,
                            struct run_options options, const struct bench_case *cases,
                            size_t count);

/* Fails the test, showing each, if any row is not ok within 16 error units or any case differs from
 * its `expected` file. */
void assert_all_accurate(const struct result *result);

#endif
