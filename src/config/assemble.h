/* One case from one value of each key, with the rules that hold between keys. */
#ifndef CONFIG_ASSEMBLE_H
#define CONFIG_ASSEMBLE_H

#include "config/value.h"

/* `chosen` is NULL for a key that is not given. */
bool case_assemble(struct bench_case *c, const struct value *const chosen[KEY_TOTAL],
                   struct error *err);

#endif
