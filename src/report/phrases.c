#include "report/phrases.h"

#include "report/page.h"
#include "result/rank.h"

char *phrase_marks(const struct row *row) {
    char *text = NULL;
    if (row && row_is_fragile(row))
        text_set(&text, "fragile on %s", row->fragile);
    if (row && row->implausible)
        text_append(&text, "; ", "implausible: faster than memory allows");
    return text;
}

static void add_count(char **text, const char *separator, size_t count, const char *word) {
    if (count)
        text_set(text, "%s%s%zu %s", *text ? *text : "", *text ? separator : "", count, word);
}

char *phrase_counts(const struct row_counts *counts) {
    char *text = NULL;
    add_count(&text, "", counts->of[ROW_OK], row_status_name(ROW_OK));
    add_count(&text, " (", counts->fragile, "fragile");
    add_count(&text, counts->fragile ? ", " : " (", counts->implausible, "implausible");
    if (counts->fragile || counts->implausible)
        text_append(&text, "", ")");
    for (int status = ROW_OK + 1; status < ROW_STATUS_COUNT; status++)
        add_count(&text, ", ", counts->of[status], row_status_name(status));
    return text;
}

char *phrase_plugin(const struct plugin_summary *plugin, const char *times) {
    char *text = phrase_counts(&plugin->rows);
    if (text)
        text_set(&text, "%s: %s", plugin->provider, text);
    if (text && plugin->vs_copy.count)
        text_set(&text, "%s; %s%s the copy's time", text,
                 figure_text(FIGURE_PLAIN, geomean_value(&plugin->vs_copy)).text, times);
    if (text && plugin->speedup.count)
        text_set(&text, "%s; %s%s as fast as the best built-in", text,
                 figure_text(FIGURE_PLAIN, geomean_value(&plugin->speedup)).text, times);
    return text;
}
