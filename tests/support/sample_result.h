#ifndef SUPPORT_SAMPLE_RESULT_H
#define SUPPORT_SAMPLE_RESULT_H

#include "result/result.h"

/* A test whose state is the struct result of a GPU run with round figures, in microseconds:
 *
 *     case  format  count  copy  16x2  8x4         tuned  cudnn-bn  cudnn-graph
 *     a     nhwc    3      10    40    20          12     120       60, wrong
 *     b     nhwc    1      100   200   400         150    600       300
 *     c     nchw    1      5     10    1, wrong    8      crashed   unsupported
 */
#define WITH_SAMPLE(test) cmocka_unit_test_setup_teardown(test, sample_make, sample_free)
int sample_make(void **state);
int sample_free(void **state);

#endif
