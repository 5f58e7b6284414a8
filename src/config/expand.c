#include "config/expand.h"

#include "config/assemble.h"

#include <stdlib.h>

static bool make_room(struct case_list *list, const struct layer *layer, struct error *err) {
    double combinations = 1;
    for (int k = 0; k < KEY_TOTAL; k++)
        combinations *= layer->of[k].count ? (double)layer->of[k].count : 1;
    if ((double)list->count + combinations > CONFIG_MAX_CASES)
        return FAIL(err, TOO_MANY_CASES);
    size_t needed = list->count + (size_t)combinations;
    if (needed <= list->capacity)
        return true;
    size_t capacity = needed + list->capacity;
    struct bench_case *cases = realloc(list->cases, capacity * sizeof *cases);
    if (!cases)
        return FAIL(err, "out of memory");
    list->cases = cases;
    list->capacity = capacity;
    return true;
}

/* Counts like an odometer, the last key fastest; false when it has gone all the way round. */
static bool next_combination(const struct layer *layer, size_t turn[KEY_TOTAL]) {
    for (int k = KEY_TOTAL - 1; k >= 0; k--) {
        if (++turn[k] < layer->of[k].count)
            return true;
        turn[k] = 0;
    }
    return false;
}

static bool expand_keys(const struct layer *layer, bool lenient, struct case_list *list,
                        struct error *err) {
    size_t turn[KEY_TOTAL] = {0};
    if (!make_room(list, layer, err))
        return false;
    do {
        const struct value *chosen[KEY_TOTAL] = {0};
        for (int k = 0; k < KEY_TOTAL; k++)
            if (layer->of[k].count && layer->of[k].values[turn[k]].given)
                chosen[k] = &layer->of[k].values[turn[k]];
        if (case_assemble(&list->cases[list->count], chosen, err))
            list->count++;
        else if (!lenient)
            return false;
        else if (list->left_out++ == 0)
            list->first_why = *err;
    } while (next_combination(layer, turn));
    return true;
}

/* `item` of a "data" list has the rank of the layer that holds the list. */
static struct layer flatten(const struct layer layers[LAYER_TOTAL],
                            const struct data_choices *data_list, size_t item) {
    struct layer flat = {0};
    for (int i = 0; i < LAYER_TOTAL; i++) {
        layer_cover(&flat, &layers[i]);
        for (int k = 0; data_list && layers[i].data_list == data_list && k < DATA_KEYS; k++)
            if (data_list[item].of[k].count)
                flat.of[KEY_KIND + k] = data_list[item].of[k];
    }
    return flat;
}

static bool expand_data(const struct layer layers[LAYER_TOTAL], bool lenient,
                        struct case_list *list, struct error *err) {
    struct layer flat = flatten(layers, NULL, 0);
    if (!flat.data_list)
        return expand_keys(&flat, lenient, list, err);
    for (size_t item = 0; item < flat.data_count; item++) {
        struct layer one = flatten(layers, flat.data_list, item);
        if (!expand_keys(&one, lenient, list, err))
            return false;
    }
    return true;
}

/* As it is, or with the shape that it leaves to the command line. */
static bool entry_is_sound(const struct layer layers[LAYER_TOTAL]) {
    struct layer written[LAYER_TOTAL] = {layers[LAYER_DEFAULTS], layers[LAYER_ENTRY]};
    struct case_list trial = {0};
    struct error unused;
    bool sound = expand_data(written, false, &trial, &unused);
    for (int k = KEY_SHAPE; k <= KEY_W; k++)
        written[LAYER_OVERRIDES].of[k] = layers[LAYER_OVERRIDES].of[k];
    sound = sound || expand_data(written, false, &trial, &unused);
    free(trial.cases);
    return sound;
}

static unsigned overruled_words(const struct layer layers[LAYER_TOTAL], int key, int fallback) {
    if (!layers[LAYER_OVERRIDES].of[key].count)
        return 0;
    const struct choices *written =
        &layers[layers[LAYER_ENTRY].of[key].count ? LAYER_ENTRY : LAYER_DEFAULTS].of[key];
    unsigned words = written->count ? 0 : 1U << fallback;
    for (size_t i = 0; i < written->count; i++)
        words |= 1U << (written->values[i].given ? written->values[i].as.word : fallback);
    return words;
}

bool expand_layers(const struct layer layers[LAYER_TOTAL], struct case_list *list,
                   struct error *err) {
    size_t first = list->count;
    if (!expand_data(layers, false, list, err)) {
        list->count = first;
        if (!entry_is_sound(layers) || !expand_data(layers, true, list, err))
            return false;
    }
    struct bench_case plain;
    case_init(&plain);
    unsigned written_dtypes = overruled_words(layers, KEY_DTYPE, (int)plain.problem.dtype);
    unsigned formats = overruled_words(layers, KEY_FORMAT, (int)plain.problem.format);
    for (size_t i = first; i < list->count; i++) {
        list->cases[i].written_dtypes = written_dtypes;
        list->cases[i].written_formats = formats;
    }
    return true;
}

/* One named layer, written out again for another dtype or format. */
static bool restates(const struct bench_case *c, const struct bench_case *first) {
    return *c->name && strcmp(c->name, first->name) == 0 &&
           ((c->written_dtypes && !(c->written_dtypes & first->written_dtypes)) ||
            (c->written_formats && !(c->written_formats & first->written_formats)));
}

static int by_id_then_position(const void *left, const void *right, void *cases) {
    size_t a = *(const size_t *)left, b = *(const size_t *)right;
    int order = strcmp(((struct bench_case *)cases)[a].id, ((struct bench_case *)cases)[b].id);
    return order ? order : (a > b) - (a < b);
}

bool merge_duplicates(struct case_list *list, struct error *err) {
    if (!list->cases)
        return true;
    size_t *sorted = malloc(list->count * sizeof *sorted);
    if (!sorted)
        return FAIL(err, "out of memory");
    for (size_t i = 0; i < list->count; i++)
        sorted[i] = i;
    qsort_r(sorted, list->count, sizeof *sorted, by_id_then_position, list->cases);

    struct bench_case *first = NULL;
    for (size_t i = 0; i < list->count; i++) {
        struct bench_case *c = &list->cases[sorted[i]];
        if (!first || strcmp(first->id, c->id) != 0) {
            first = c;
            continue;
        }
        first->count += restates(c, first) ? 0 : c->count;
        c->count = 0;
        if (!*first->name)
            first->name = c->name;
    }
    free(sorted);

    size_t kept = 0;
    for (size_t i = 0; i < list->count; i++)
        if (list->cases[i].count)
            list->cases[kept++] = list->cases[i];
    list->count = kept;
    return true;
}
