#include "result/rank.h"

#include <math.h>

bool row_is_faulty(const struct row *row) {
    return row->status == ROW_WRONG || row->status == ROW_CRASHED || row->status == ROW_TIMEOUT;
}

bool candidate_is_faulty(const struct candidate_result *candidate) {
    return candidate->status == ROW_WRONG || candidate->status == ROW_CRASHED;
}

bool row_is_fragile(const struct row *row) {
    return row->status == ROW_OK && row->fragile && row->fragile[0];
}

static bool row_is_vendor(const struct row *row) {
    return row->role >= ROLE_VENDOR;
}

static bool row_is_peer(const struct row *row) {
    return row->peer;
}

double row_time(const struct row *row) {
    return row && row->status == ROW_OK && row->timing.median_us > 0 ? row->timing.median_us : NAN;
}

double row_ranked_time(const struct row *row) {
    return row && row->implausible ? NAN : row_time(row);
}

static const struct row *fastest(const struct case_result *record,
                                 bool (*among)(const struct row *)) {
    const struct row *best = NULL;
    for (size_t i = 0; i < record->row_count; i++) {
        const struct row *row = &record->rows[i];
        if ((!among || among(row)) && row_ranked_time(row) < (best ? row_time(best) : INFINITY))
            best = row;
    }
    return best;
}

const struct row *case_winner(const struct case_result *record) {
    return fastest(record, NULL);
}

const struct row *case_best_peer(const struct case_result *record) {
    return fastest(record, row_is_peer);
}

static bool row_is_built_in(const struct row *row) {
    return !row->plugin;
}

const struct row *case_best_built_in(const struct case_result *record) {
    return fastest(record, row_is_built_in);
}

double case_speedup(const struct case_result *record, const struct row *row) {
    return row_time(fastest(record, row_is_vendor)) / row_ranked_time(row);
}
