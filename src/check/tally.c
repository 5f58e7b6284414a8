#include "check/tally.h"

#include "tensor/vector.h"

#include <math.h>

static const struct tally NOTHING = {
    .n = {INT64_MAX, -1}, .c = {INT64_MAX, -1}, .s = {INT64_MAX, -1}};

INLINED double half_step_of(double relative, double least, double value) {
    return at_least(relative * power_of_two_in(value), least);
}

double half_step(const struct rounding *rounding, double value) {
    return half_step_of(rounding->relative, rounding->least, value);
}

/* One element under the rule. */
struct measure {
    double expected, error, slack, unit;
};

INLINED struct measure measure(const struct rule *rule, const struct expectation *e, double y,
                               int i, bool has_intermediate) {
    struct measure m;
    double low = y < rule->output.low ? rule->saturated : rule->output.low;
    m.expected = at_most(at_least(e->value[i], low), rule->output.high);
    m.error = fabs(y - m.expected);
    double carried = has_intermediate
                         ? e->steepness[i] * half_step_of(rule->intermediate.relative,
                                                          rule->intermediate.least, e->affine[i])
                         : 0;
    /* What is carried can take the value past a power of two, where the last rounding is coarser.
     */
    m.slack = rule->forgiven + carried +
              half_step_of(rule->output.relative, rule->output.least, fabs(m.expected) + carried);
    m.unit = 0x1p-24 * (e->terms[i] + fabs(m.expected)) + 0x1p-126;
    return m;
}

/* The largest of each figure in a tile. A NaN or infinite y or reference shows as one in `error`.
 */
struct survey {
    double units, error, weakness;
};

/* Maxima are taken over the bits, in which a positive NaN is above everything and so is not lost.
 */
INLINED struct survey survey_with(const struct rule *shared, const struct expectation *e,
                                  const double *y, int count, bool has_intermediate) {
    const struct rule rule = *shared;
    int64_t units = 0, error = 0, weakness = 0;
#pragma omp simd reduction(max : units, error, weakness)
    for (int i = 0; i < count; i++) {
        struct measure m = measure(&rule, e, y[i], i, has_intermediate);
        double judged_error = e->per_scale[i] < 0 ? 0 : m.error;
        units = innorm_max(units, bits_of(judged_error > 0 ? (m.error - m.slack) / m.unit : 0));
        error = innorm_max(error, bits_of(judged_error));
        weakness =
            innorm_max(weakness, bits_of(e->per_scale[i] > 0 ? m.unit * e->per_scale[i] : 0));
    }
    return (struct survey){double_of(units), double_of(error), double_of(weakness)};
}

VECTORIZED static struct survey survey(const struct rule *rule, const struct expectation *e,
                                       const double *y, int count) {
    return rule->intermediate.least > 0 ? survey_with(rule, e, y, count, true)
                                        : survey_with(rule, e, y, count, false);
}

/* The error units of any element, finite or not. Sets m->error to 0 where that has no meaning. */
static double units_of(const struct rule *rule, double y, struct measure *m) {
    if (isfinite(m->error))
        return (m->error - m->slack) / m->unit;
    double nan_stored = isinf(rule->output.high) ? NAN : 0;
    double wanted = isnan(m->expected) ? nan_stored : m->expected;
    double units = INFINITY;
    if (y == wanted || (isnan(y) && isnan(wanted)))
        units = 0;
    else if (isinf(y) && isfinite(wanted))
        units = (rule->output.overflow - (y > 0 ? wanted : -wanted)) / m->unit;
    m->error = units <= rule->tolerance ? 0 : INFINITY;
    return units;
}

static void widen(struct range *range, struct range more) {
    range->first = innorm_min(range->first, more.first);
    range->last = innorm_max(range->last, more.last);
}

static bool precedes(const struct element *a, const struct element *b) {
    return a->n != b->n ? a->n < b->n : a->c != b->c ? a->c < b->c : a->s < b->s;
}

static void offer_worst(struct tally *tally, double units, const struct element *element) {
    if (units > tally->units || (units == tally->units && precedes(element, &tally->worst))) {
        tally->units = units;
        tally->worst = *element;
    }
}

static void tally_element(struct tally *tally, const struct rule *rule, struct element *element,
                          struct measure m, double per_scale) {
    double units = units_of(rule, element->got, &m);
    element->expected = m.expected;
    tally->abs_error = at_least(tally->abs_error, m.error);
    if (isfinite(m.unit))
        tally->weakness = at_least(tally->weakness, m.unit * per_scale);
    offer_worst(tally, units, element);
    if (units > rule->tolerance) {
        tally->wrong++;
        tally->wrong_nans += isnan(element->got) != 0;
        widen(&tally->n, (struct range){element->n, element->n});
        widen(&tally->c, (struct range){element->c, element->c});
        widen(&tally->s, (struct range){element->s, element->s});
    }
}

static void tally_tile(struct tally *tally, const struct rule *rule, const struct expectation *e,
                       const struct patch *tile, const double *y) {
    struct survey found = survey(rule, e, y, tile->count);
    /* Nearly every tile is finite, right and no record, and needs no closer look. */
    if (isfinite(found.error + found.weakness) && found.units <= rule->tolerance &&
        (found.units < tally->units || found.units == 0)) {
        tally->abs_error = at_least(tally->abs_error, found.error);
        tally->weakness = at_least(tally->weakness, found.weakness);
        return;
    }
    for (int row = 0, i = 0; row < tile->rows; row++) {
        for (int lane = 0; lane < tile->width; lane++, i++) {
            struct element element = {tile->n, tile->c + lane, tile->s + row, y[i], 0};
            if (e->per_scale[i] >= 0)
                tally_element(tally, rule, &element,
                              measure(rule, e, y[i], i, rule->intermediate.least > 0),
                              e->per_scale[i]);
        }
    }
}

double tally_tile_units(const struct rule *rule, const struct expectation *e,
                        const struct patch *tile, const double *y) {
    struct tally tally = NOTHING;
    tally_tile(&tally, rule, e, tile, y);
    return tally.units;
}

static int count_dirty_padding(const struct patch *tile, const double *y) {
    int dirty = 0;
    for (int row = 0; row < tile->count; row += tile->width)
        for (int lane = tile->live; lane < tile->width; lane++)
            dirty += y[row + lane] != 0;
    return dirty;
}

static void tally_strip(struct tally *tally, const struct reference *reference,
                        const struct rule *rule, const struct patch *strip) {
    struct expectation e;
    double y[TILE];
    expectation_start(&e, reference, rule->tensor, strip);
    for (struct patch tile = {0}; next_tile(strip, &tile);) {
        expect_tile(&e, &tile);
        source_read(&rule->y, &tile, y);
        tally_tile(tally, rule, &e, &tile, y);
        if (rule->zero_padding && tile.live < tile.width)
            tally->dirty_padding += count_dirty_padding(&tile, y);
    }
}

/* The order of merging makes no difference. */
static void merge(struct tally *tally, const struct tally *part) {
    offer_worst(tally, part->units, &part->worst);
    tally->abs_error = at_least(tally->abs_error, part->abs_error);
    tally->weakness = at_least(tally->weakness, part->weakness);
    tally->wrong += part->wrong;
    tally->wrong_nans += part->wrong_nans;
    tally->dirty_padding += part->dirty_padding;
    widen(&tally->n, part->n);
    widen(&tally->c, part->c);
    widen(&tally->s, part->s);
}

struct tally tally_output(const struct reference *reference, const struct rule *rule) {
    const struct layout *layout = &reference->layout;
    struct tally tally = NOTHING;
#pragma omp parallel if (layout_is_large(layout))
    {
        struct tally part = NOTHING;
#pragma omp for schedule(guided) nowait
        for (int64_t i = 0; i < layout->strips; i++) {
            struct patch strip = layout_strip(layout, i);
            tally_strip(&part, reference, rule, &strip);
        }
#pragma omp critical
        merge(&tally, &part);
    }
    return tally;
}
