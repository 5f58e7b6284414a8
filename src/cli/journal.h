/* The finished cases of a run under way, in <output>.partial, which is a valid result file after
 * each case. It is what remains if the process is killed outright. */
#ifndef CLI_JOURNAL_H
#define CLI_JOURNAL_H

#include "result/result.h"

#include <limits.h>
#include <sys/types.h>

/* Starts as all zeros. */
struct journal {
    char path[PATH_MAX]; /* "" while there is no file */
    int descriptor;
    off_t end; /* of the last case */
    size_t case_count;
    bool given_up;
};

/* Appends the last case of `result`. Where that fails, the file keeps the earlier ones and the run
 * goes on. `output` may be NULL, or no regular file, and then there is no journal. */
void journal_add(struct journal *journal, const char *output, const struct result *result);

/* Removes the file if the cases are `safe` elsewhere, and otherwise says what it holds. */
void journal_close(struct journal *journal, bool safe);

#endif
