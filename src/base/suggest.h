/* "Did you mean": the known word nearest to one that was not recognized.
 *
 *     struct suggestion nearest = {.word = typed};
 *     for (...) suggestion_offer(&nearest, row->name);
 *     return FAIL(err, "unknown key \"%s\"%s", typed, suggestion_text(&nearest));
 */
#ifndef BASE_SUGGEST_H
#define BASE_SUGGEST_H

struct suggestion {
    const char *word;
    const char *best; /* NULL until a word is offered */
    int distance;     /* edits from `word` to `best`, letter case aside */
    char text[128];
};

/* `known` must outlive the suggestion. Of two words equally near, the first offered stays. */
void suggestion_offer(struct suggestion *nearest, const char *known);

/* `; did you mean "best"?`, or "" unless that is within one slip for every three letters. */
const char *suggestion_text(struct suggestion *nearest);

#endif
