/* What differs between the environments of two runs. */
#ifndef RESULT_FACTS_H
#define RESULT_FACTS_H

#include "result/compare.h"

/* Fills in `facts`. False if memory runs out. */
bool facts_compare(struct comparison *comparison);

#endif
