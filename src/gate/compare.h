/* Two runs side by side, or two providers of one run: all that a comparison's report reads.
 * A comparison points into its results, which must outlive it. */
#ifndef GATE_COMPARE_H
#define GATE_COMPARE_H

#include "result/result.h"

/* In order of how much a reader needs to see them. */
enum change {
    CHANGE_BROKEN, /* no longer right: wrong, crashed or timed out in the new run */
    CHANGE_SLOWER,
    CHANGE_MISSING, /* timed in the base, and not in the new run */
    CHANGE_NOISY,
    CHANGE_FASTER,
    CHANGE_NEW,
    CHANGE_SAME
};
enum { CHANGE_COUNT = CHANGE_SAME + 1 };

/* "no longer right", "slower", "missing", "too noisy", "faster", "new", "same". */
const char *change_name(enum change change);

/* One provider on one case. A number is NAN, and a pointer NULL, where there is nothing to say. */
struct compared_row {
    const char *id, *name, *provider; /* never NULL; the name may be "" */
    const struct case_result *base_case, *new_case;
    const struct row *base_row, *new_row;
    enum change change;
    bool peer;  /* it informs, and does not gate */
    bool fails; /* it keeps the comparison from passing; a too noisy row does, with exit 6 */
    double base_us, new_us; /* the medians as measured */
    double ratio;           /* new over base, less what the machine explains; above 1 is slower */
    double low, high;       /* the ratio's confidence interval */
    double threshold;       /* percent */
    char *note; /* why it is missing, broken or noisy, what the machine did, a changed `detail` */
};

/* A fact on which the two environments differ. A side that lacks it has "". */
struct changed_fact {
    char *key, *base_value, *new_value;
};

enum outcome {
    OUTCOME_PASS,
    OUTCOME_BROKEN,       /* exit 1 */
    OUTCOME_INCOMPARABLE, /* exit 5 */
    OUTCOME_REGRESSED,    /* exit 4 */
    OUTCOME_UNDECIDED     /* exit 6 */
};

struct comparison {
    const struct result *base_run, *new_run;
    const char *base_label, *new_label; /* file names, or the two providers */
    bool versus;                        /* two providers: nothing gates */
    bool by_vs_copy;                    /* ratios are of vs_copy, not of times */

    struct compared_row *rows; /* the base's order, then what is new */
    size_t row_count;
    size_t counts[CHANGE_COUNT]; /* of all rows, peers too */
    double geomean;              /* of the ratios of the rows that are not peers' */

    struct changed_fact *facts;
    size_t fact_count;
    char *machine; /* a sentence on how the machine moved or was disturbed, or NULL */

    enum outcome outcome;
    char *summary; /* the outcome and its first cause in one line; never NULL */
};

/* All zeros but `threshold` and the labels is the default gate. */
struct compare_options {
    const char *base_label, *new_label;
    double threshold; /* percent, for a case that has none of its own */
    bool allow_missing;
    bool by_vs_copy;
    bool strict; /* a peer that is no longer right fails too */
    /* Which rows take part, on both sides; NULL for all. `provider` is NULL to ask about a case. */
    bool (*selects)(const void *context, const struct case_result *record, const char *provider);
    const void *context;
};

enum { COMPARE_DEFAULT_THRESHOLD = 5 };

/* How often a row that failed may be measured again and cleared. The verdicts allow for so many. */
enum { COMPARE_MOST_RETRIES = 2 };

/* Whether the row fails for a reason that more timing can change. */
bool compared_row_is_suspect(const struct compared_row *row);

/* False if memory runs out. Runs that cannot be compared are an outcome, with no rows unless some
 * are no longer right. Free the comparison in any event. */
bool compare_runs(struct comparison *comparison, const struct result *base_run,
                  const struct result *new_run, const struct compare_options *options);

/* The providers that the labels name, case by case. */
bool compare_providers(struct comparison *comparison, const struct result *run,
                       const struct compare_options *options);

void comparison_free(struct comparison *comparison);

#endif
