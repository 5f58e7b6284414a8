/* Post-ops as text: "mul:channel relu add:skip.npy". */
#ifndef CONFIG_STEPS_H
#define CONFIG_STEPS_H

#include "base/error.h"
#include "op/case.h"

/* Cuts `text` up. `paths` gets, for each operand that is an array, its file or NULL. Until its
 * shape is known, a file stands as an operand like x. `steps` and `paths` start as zeros. */
bool steps_parse(char *text, innorm_post_op steps[INNORM_MAX_POST_OPS],
                 const char *paths[INNORM_MAX_POST_OPS], struct error *err);

/* As steps_parse() reads them or, for an id, without paths and with '_' and '.' between words.
 * Returns `text`, or NULL if there are none. */
const char *steps_text(const struct bench_case *c, bool for_id, char *text, size_t size);

#endif
