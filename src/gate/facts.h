/* What differs between the environments of two runs. */
#ifndef GATE_FACTS_H
#define GATE_FACTS_H

#include "gate/compare.h"

/* Fills in `facts`. False if memory runs out. */
bool facts_compare(struct comparison *comparison);

#endif
