/* The record of a run: what the runner fills in, and all that reports read.
 *
 * A record owns its strings and arrays. A string is NULL, and a number NAN, where there is nothing
 * to say; the JSON then leaves the field out. Set strings with text_set() from base/text.h. */
#ifndef RESULT_RESULT_H
#define RESULT_RESULT_H

#include "base/error.h"
#include "base/text.h"

#include <cjson/cJSON.h>
#include <stddef.h>
#include <stdint.h>

enum { RESULT_SCHEMA = 1 };

/* Follows a provider's name in the row of the best launch shape that a search found. */
#define ROW_BEST ":best"

enum row_status { ROW_OK, ROW_WRONG, ROW_UNSUPPORTED, ROW_SKIPPED, ROW_CRASHED, ROW_TIMEOUT };
enum { ROW_STATUS_COUNT = ROW_TIMEOUT + 1 };

const char *row_status_name(enum row_status status);

/* A provider's innorm_role, which innorm_provider.h explains. */
enum row_role { ROLE_NONE, ROLE_LEAD, ROLE_RIVAL, ROLE_VARIANT, ROLE_VENDOR, ROLE_BASELINE };

struct timing {
    double median_us;   /* NAN if not timed */
    double *samples_us; /* one launch's time, in the order measured */
    size_t sample_count;
};

/* One of the ways to run that a provider offered. */
struct candidate_result {
    char *name;
    enum row_status status;
    char *reason;
    double error_units;
    double median_us;
};

/* One provider on one case. */
struct row {
    char *provider;
    bool peer; /* somebody else's: it fails a run only under --strict */
    enum row_role role;
    char *plugin; /* the library that it came from, as --plugin gave it */
    enum row_status status;
    char *reason;    /* for every status but ok */
    char *reproduce; /* a command that shows the failure again */
    char *detail;    /* how it ran: the mode, the launch shape */
    char *tuning;    /* the launch shape that a search or a tunings file chose */
    char *notes;     /* caveats, such as a weak check, joined with "; " by row_add_note() */
    /* Names joined with ", ", and lists in the JSON; "" is an empty one. */
    char *probes;     /* those that ran */
    char *fragile;    /* those whose hard data it gave out on; the row stays ok */
    char *probe;      /* the one that made it wrong */
    bool implausible; /* faster than memory allows: it has its time, but wins nothing */
    double error_units;
    double max_abs_error;
    double max_diff_vs_cudnn;
    struct timing timing;
    double vs_copy;
    double gb_per_s;
    struct candidate_result *candidates; /* kept where there was a choice */
    size_t candidate_count;
};

struct case_result {
    /* The case in config keys, with "id": id, name, N, C, D, H, W, dtype, format, count and so on.
     * Read it with case_text() and case_number(). */
    cJSON *keys;
    double bytes;           /* that one launch reads and writes, padding included */
    double buffer_sets;     /* that the launches rotated over */
    double footprint_bytes; /* of all the sets together */
    double launch_us;       /* of an empty kernel, just after the timing */
    bool slow_launches;     /* that was more than when its worker started */
    char *mismatch;         /* how the case's `expected` file differs from the reference: exit 1 */
    bool expected_matches;  /* it has such a file, and that is the reference */
    cJSON *conditions;      /* around its timing, or NULL; see conditions.h */
    struct row copy;        /* the limit; only timing, detail and candidates are used */
    struct row *rows;
    size_t row_count;
};

struct result {
    bool complete;
    /* An open set of facts. The table's heading shows these where present: device, device_reason,
     * threads, driver, cuda, cudnn, cache. */
    cJSON *environment;
    struct case_result *cases;
    size_t case_count;
    size_t case_capacity;
};

/* Building. Whatever returns false or NULL here has run out of memory. */

bool timing_add(struct timing *timing, double sample_us);

void row_add_note(struct row *row, const char *note);

/* Sets a status other than ok, with its reason. */
void row_fail(struct row *row, enum row_status status, const char *format, ...)
    __attribute__((format(printf, 3, 4)));

/* A new candidate, ok and unmeasured. The pointer lasts until the row's next one is added. */
struct candidate_result *row_add_candidate(struct row *row, const char *name);
void row_drop_candidates(struct row *row);

/* Takes `keys`. */
void case_result_init(struct case_result *record, cJSON *keys);

/* A new row, ok and unmeasured. The pointer lasts until the case's next row is added. */
struct row *case_result_add_row(struct case_result *record, const char *provider, bool peer);

/* Works out every median_us, vs_copy and gb_per_s from the samples and `bytes`. */
bool case_result_derive(struct case_result *record);

void case_result_free(struct case_result *record);

/* Moves `record` to the end of `result`, which starts as all zeros. On failure it frees `record`.
 */
bool result_add_case(struct result *result, struct case_result *record);

void result_free(struct result *result);

/* Reading. */

const char *result_fact(const struct result *result, const char *key);    /* "" if absent */
const char *case_text(const struct case_result *record, const char *key); /* "" if absent */
double case_number(const struct case_result *record, const char *key, double fallback);
bool case_flag(const struct case_result *record, const char *key,
               bool fallback); /* true for a path */
const struct row *case_find_row(const struct case_result *record, const char *provider);

/* JSON, a case at a time. Times keep five digits. Unknown fields are ignored. */

cJSON *case_result_to_json(const struct case_result *record);
bool case_result_from_json(const cJSON *json, struct case_result *record, struct error *err);

#endif
