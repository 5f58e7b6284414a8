#include "report/sections.h"

#include "report/phrases.h"
#include "result/conditions.h"
#include "result/merge.h"
#include "result/rank.h"

#include <math.h>
#include <stdlib.h>

char *run_name(const struct result *result) {
    const char *config = result_fact(result, "config");
    char *name = NULL;
    if (merged_configs(result, &name) < 2)
        text_set(&name, "%s", *config ? config : "Results");
    return name;
}

static void put_tally(struct document *doc, const struct result *result,
                      const struct summary *summary) {
    char *tally = phrase_counts(&summary->rows), merged[64] = "";
    int sources = cJSON_GetArraySize(merged_sources(result));
    const char *commit = result_fact(result, "commit"), *date = result_fact(result, "date");
    if (sources > 1) {
        snprintf(merged, sizeof merged, " Merged from %d runs.", sources);
        commit = date = ""; /* they are only the first run's */
    }
    doc_put(doc, summary_has_faults(summary) ? PART_ALERT : PART_PARAGRAPH,
            "%zu case%s; rows: %s.%s%s%s%s%.10s%s", result->case_count, plural(result->case_count),
            tally ? tally : "none", merged, *commit ? " Commit " : "", commit,
            !*date    ? ""
            : *commit ? ", run on "
                      : " Run on ",
            date, *commit || *date ? "." : "");
    free(tally);
    if (summary->matches)
        doc_put(doc, PART_PARAGRAPH, PHRASE_MATCHES " in %zu case%s.", summary->matches,
                plural(summary->matches));
}

void section_opening(struct document *doc, const struct result *result,
                     const struct summary *summary, const char *file) {
    const char *device = result_fact(result, "device");
    char *name = run_name(result);
    doc_put(doc, PART_TITLE, "%s%s%s", name ? name : "", *device ? " on " : "", device);
    free(name);
    if (file)
        doc_put(doc, PART_NOTE, "From %s", file);
    if (!result->complete)
        doc_put(doc, PART_ALERT, "The run is incomplete: it was stopped early.");
    char *doubt = conditions_warning(result);
    if (doubt)
        doc_put(doc, PART_ALERT, "Warning: %s", doubt);
    free(doubt);
    put_tally(doc, result, summary);
    for (size_t i = 0; i < summary->plugin_count; i++) {
        char *headline = phrase_plugin(&summary->plugins[i], "×");
        doc_put(doc, PART_PARAGRAPH, "Plugin %s.", headline ? headline : "");
        free(headline);
    }
    const struct peer_duel *duel = &summary->peers;
    if (duel->least_id)
        doc_put(doc, PART_PARAGRAPH,
                "Against each case's best peer, %s is %s as fast, and ahead in %zu of %zu. At "
                "its worst it is %s as fast (%s).",
                summary->subject, figure_text(FIGURE_RATIO, geomean_value(&duel->speedup)).text,
                duel->wins, duel->speedup.count,
                figure_text(FIGURE_RATIO, duel->least_speedup).text, duel->least_id);
}

static void put_fault(struct document *doc, size_t *rows, const struct case_result *record,
                      const char *who, const char *status, const char *reason) {
    if (*rows == 0) {
        doc_put(doc, PART_HEADING, "Failures");
        doc_table(doc, "case|provider|status|reason");
    }
    if (++*rows > doc->row_limit)
        return;
    doc_put(doc, PART_CELL, "%s", case_text(record, "id"));
    doc_put(doc, PART_CELL, "%s", who);
    doc_put(doc, PART_STRONG_CELL, "%s", status);
    doc_put(doc, PART_CELL, "%s", reason ? reason : "");
    doc_end_row(doc);
}

static void put_marks(struct document *doc, const struct result *result) {
    size_t rows = 0;
    for (const struct case_result *c = result->cases; c < result->cases + result->case_count; c++) {
        for (const struct row *row = c->rows; row < c->rows + c->row_count; row++) {
            char *marks = row->status == ROW_OK ? phrase_marks(row) : NULL;
            if (marks && rows == 0) {
                doc_put(doc, PART_HEADING, "Correct, with a mark");
                doc_table(doc, "case|provider|>time (µs)|mark");
            }
            if (marks && ++rows <= doc->row_limit) {
                doc_put(doc, PART_CELL, "%s", case_text(c, "id"));
                doc_put(doc, PART_CELL, "%s", row->provider);
                doc_figure(doc, FIGURE_TIME, row_time(row));
                doc_put(doc, PART_CELL, "%s", marks);
                doc_end_row(doc);
            }
            free(marks);
        }
    }
    if (rows)
        doc_end_table(doc, rows);
}

void section_faults(struct document *doc, const struct result *result) {
    size_t rows = 0;
    for (size_t i = 0; i < result->case_count; i++) {
        const struct case_result *record = &result->cases[i];
        if (record->mismatch)
            put_fault(doc, &rows, record, "the expected file", "wrong", record->mismatch);
        for (size_t j = 0; j < record->row_count; j++) {
            const struct row *row = &record->rows[j];
            if (row_is_faulty(row))
                put_fault(doc, &rows, record, row->provider, row_status_name(row->status),
                          row->reason);
        }
    }
    if (rows)
        doc_end_table(doc, rows);
    put_marks(doc, result);
}

static void put_group(struct document *doc, const struct group_summary *group, bool speedups,
                      bool totals) {
    bool first = true;
    for (size_t i = 0; i < group->provider_count; i++) {
        const struct provider_summary *entry = &group->providers[i];
        if (!entry->cases)
            continue;
        if (first)
            doc_put(doc, PART_STRONG_CELL, "%s %s", group->dtype, group->format);
        else
            doc_put(doc, PART_CELL, "%s", "");
        first = false;
        bool best = entry == group_best_total(group);
        doc_put(doc, best ? PART_STRONG_CELL : PART_CELL, "%s", entry->provider);
        doc_put(doc, PART_NUMBER, "%zu/%zu", entry->cases, group->cases);
        doc_put(doc, PART_NUMBER, "%zu", entry->wins);
        doc_figure(doc, FIGURE_RATIO, geomean_value(&entry->vs_copy));
        if (speedups)
            doc_figure(doc, FIGURE_RATIO, geomean_value(&entry->speedup));
        if (totals)
            doc_put(doc, best ? PART_STRONG_NUMBER : PART_NUMBER, "%s",
                    figure_text(FIGURE_TIME, entry->total_us).text);
        doc_end_row(doc);
    }
}

void section_groups(struct document *doc, const struct summary *summary) {
    bool timed = false;
    for (size_t i = 0; i < summary->group_count; i++)
        timed |= group_was_timed(&summary->groups[i]);
    if (!timed)
        return;
    bool speedups = summary_has_speedups(summary), totals = !summary->several_models;
    char columns[128];
    snprintf(columns, sizeof columns, "tensors|provider|>cases ok|>wins|>vs copy%s%s",
             speedups ? "|>speed-up over cuDNN" : "", totals ? "|>model total (µs)" : "");
    doc_table(doc, columns);
    for (size_t i = 0; i < summary->group_count; i++)
        put_group(doc, &summary->groups[i], speedups, totals);
    doc_end_table(doc, 0);
    doc_put(doc, PART_NOTE,
            "“vs copy” is time over that of a plain copy of the same bytes%s. Ratios are geometric "
            "means. %s",
            speedups ? ", and the speed-up is over the fastest correct cuDNN row" : "",
            totals ? "The model total weights each case by its count, and the lowest is in bold."
                   : PHRASE_NO_TOTAL);
}

void section_environment(struct document *doc, const struct result *result) {
    doc_fold(doc, "Environment");
    doc_table(doc, "fact|value");
    const cJSON *fact;
    cJSON_ArrayForEach(fact, result->environment) {
        if (!fact->string || (cJSON_IsArray(fact) && cJSON_IsObject(fact->child)))
            continue; /* a merged run's parts would fill the page */
        char *printed = cJSON_IsString(fact) ? NULL : cJSON_PrintUnformatted(fact);
        doc_put(doc, PART_CELL, "%s", fact->string);
        doc_put(doc, PART_CELL, "%s",
                cJSON_IsString(fact) ? fact->valuestring
                : printed            ? printed
                                     : "");
        doc_end_row(doc);
        cJSON_free(printed);
    }
    doc_end_table(doc, 0);
    doc_end_fold(doc);
}
