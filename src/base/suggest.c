#include "base/suggest.h"

#include <ctype.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>

enum { MAX_COMPARED = 48 };

static int smaller(int a, int b) {
    return a < b ? a : b;
}

static bool same(char a, char b) {
    return tolower((unsigned char)a) == tolower((unsigned char)b);
}

/* Insertions, deletions, replacements and swaps of neighbours. */
static int edit_distance(const char *a, const char *b) {
    int rows = (int)strnlen(a, MAX_COMPARED);
    int columns = (int)strnlen(b, MAX_COMPARED);
    int cost[MAX_COMPARED + 1][MAX_COMPARED + 1] = {{0}};
    for (int i = 0; i <= rows; i++) {
        for (int j = 0; j <= columns; j++) {
            if (i == 0 || j == 0) {
                cost[i][j] = i + j;
                continue;
            }
            int best = smaller(cost[i - 1][j], cost[i][j - 1]) + 1;
            best = smaller(best, cost[i - 1][j - 1] + !same(a[i - 1], b[j - 1]));
            if (i > 1 && j > 1 && same(a[i - 1], b[j - 2]) && same(a[i - 2], b[j - 1]))
                best = smaller(best, cost[i - 2][j - 2] + 1);
            cost[i][j] = best;
        }
    }
    return cost[rows][columns];
}

void suggestion_offer(struct suggestion *nearest, const char *known) {
    int distance = edit_distance(nearest->word, known);
    /* An abbreviation, such as "eps", is as near as one slip. */
    if (strlen(nearest->word) >= 3 && strncasecmp(nearest->word, known, strlen(nearest->word)) == 0)
        distance = smaller(distance, 1);
    if (!nearest->best || distance < nearest->distance) {
        nearest->best = known;
        nearest->distance = distance;
    }
}

const char *suggestion_text(struct suggestion *nearest) {
    if (!nearest->best)
        return "";
    size_t slips = strlen(nearest->word) / 3;
    if ((size_t)nearest->distance > (slips ? slips : 1))
        return "";
    snprintf(nearest->text, sizeof nearest->text, "; did you mean \"%s\"?", nearest->best);
    return nearest->text;
}
