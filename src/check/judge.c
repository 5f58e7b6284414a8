#include "check/judge.h"

#include "check/cause.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define WEAK_SHARE 0.01 /* of |scale| */
#define FEW_DECIMALS 0.01

__attribute__((format(printf, 3, 4))) static void append(char *text, size_t size,
                                                         const char *format, ...) {
    size_t used = strlen(text);
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(text + used, size - used, format, arguments);
    va_end(arguments);
}

#define APPEND(text, ...) append(text, sizeof(text), __VA_ARGS__)
#define ADD_CLAUSE(text, ...) (APPEND(text, "%s", (text)[0] ? "; " : ""), APPEND(text, __VA_ARGS__))

/* A NaN's sign means nothing, and differs between processors. */
static double printed(double value) {
    return isnan(value) ? NAN : value;
}

/* Names the part of an axis that holds every wrong element, unless that is all of it. */
static bool describe_range(struct verdict *v, const char *lead, const char *noun,
                           struct range range, int64_t extent) {
    if (range.first == 0 && range.last == extent - 1)
        return false;
    if (range.first == range.last)
        APPEND(v->reason, "%s%s %" PRId64, lead, noun, range.first);
    else
        APPEND(v->reason, "%s%ss %" PRId64 " to %" PRId64, lead, noun, range.first, range.last);
    return true;
}

static void describe_spread(struct verdict *v, const struct tally *t, const struct layout *l) {
    const char *lead = ", all in ";
    if (describe_range(v, lead, "sample", t->n, l->n))
        lead = ", ";
    if (describe_range(v, lead, "channel", t->c, l->c))
        lead = ", ";
    if (t->s.last == l->spatial - 1 && t->s.first > 0 && t->s.first >= l->spatial / 2)
        APPEND(v->reason, "%sthe tail (the last %" PRId64 " of %" PRId64 " positions)", lead,
               l->spatial - t->s.first, l->spatial);
    else if (!describe_range(v, lead, "position", t->s, l->spatial) && strcmp(lead, ", ") != 0)
        APPEND(v->reason, ", across the tensor");
}

static void describe_wrong(struct verdict *v, const struct tally *t, const struct reference *r) {
    const struct bench_case *c = r->inputs->of;
    const struct element *worst = &t->worst;
    APPEND(v->reason, "%" PRId64 " of %" PRId64 " elements %s wrong", t->wrong, case_elements(c),
           t->wrong == 1 ? "is" : "are");
    if (t->wrong > 1 && t->wrong_nans)
        APPEND(v->reason, " (%" PRId64 " NaN or unwritten)", t->wrong_nans);
    if (t->wrong > 1)
        describe_spread(v, t, &r->layout);
    APPEND(v->reason,
           "; worst at n=%" PRId64 " c=%" PRId64 " d=%" PRId64 " h=%" PRId64 " w=%" PRId64
           ": got %.9g, expected %.9g",
           worst->n, worst->c, worst->s / c->w / c->h, worst->s / c->w % c->h, worst->s % c->w,
           printed(worst->got), printed(worst->expected));
}

static void add_notes(struct verdict *v, const struct reference *r, double allowance) {
    int64_t instances = r->layout.n * r->layout.c;
    if (allowance > WEAK_SHARE)
        ADD_CLAUSE(v->notes, "weak check: the allowance reaches %.3g%% of |scale|",
                   100 * allowance);
    if (r->unjudged)
        ADD_CLAUSE(v->notes, "not judged: %" PRId64 " of %" PRId64 " instances, beyond fp32",
                   r->unjudged, instances);
    if (r->spoiled)
        ADD_CLAUSE(v->notes, "x holds a NaN or an infinity in %" PRId64 " of %" PRId64 " instances",
                   r->spoiled, instances);
}

static void add_cause(struct verdict *v, const struct suspect *suspect) {
    char cause[96];
    cause_find(suspect, cause, sizeof cause);
    if (cause[0])
        ADD_CLAUSE(v->reason, "likely cause: %s", cause);
}

static void judge_tensor(const struct reference *reference, const struct reference *earlier,
                         const struct rule *rule, struct verdict *v) {
    struct tally t = tally_output(reference, rule);
    *v = (struct verdict){.ok = !t.wrong && !t.dirty_padding,
                          .error_units = t.units,
                          .max_abs_error = t.abs_error,
                          .wrong = t.wrong,
                          .worst = t.worst};
    if (t.wrong) {
        describe_wrong(v, &t, reference);
        add_cause(v, &(struct suspect){reference, earlier, rule, t.worst});
    }
    if (t.dirty_padding)
        ADD_CLAUSE(v->reason, "the padding is not zero in %" PRId64 " of its elements",
                   t.dirty_padding);
    add_notes(v, reference, t.weakness * rule->tolerance);
}

static double small_units(struct truth truth, double got, const struct rule *rule) {
    if (isnan(truth.unit))
        return 0;
    if (!isfinite(got))
        return INFINITY;
    return (fabs(got - truth.value) - rule->forgiven - rule->intermediate.relative * truth.stored -
            half_step(&dtypes[INNORM_FP32].rounding, truth.value)) /
           truth.unit;
}

static void judge_small(const struct reference *r, enum tensor tensor, const float *got,
                        const struct rule *rule, struct verdict *v) {
    const struct op_tensor *row = &op_of(r->inputs->of)->tensors[tensor];
    struct tensor_form form = tensor_form(r->inputs->of, tensor);
    int64_t wrong = 0, worst = 0;
    double most = 0;
    for (int64_t i = 0; i < form.count; i++) {
        double units = small_units(row->truth(r, i), got[i], rule);
        wrong += units > rule->tolerance;
        if (units > most) {
            most = units;
            worst = i;
        }
    }
    v->error_units = fmax(v->error_units, most);
    if (!wrong)
        return;
    v->ok = false;
    bool grouped = form.extent == EXTENT_GROUPS && r->inputs->problem.groups;
    int64_t columns = grouped ? r->inputs->problem.groups : r->layout.c;
    ADD_CLAUSE(v->reason, "%s is wrong in %" PRId64 " of %" PRId64 " %s, worst at ", row->noun,
               wrong, form.count,
               grouped                          ? "groups"
               : form.extent == EXTENT_CHANNELS ? "channels"
                                                : "instances");
    if (form.extent != EXTENT_CHANNELS)
        APPEND(v->reason, "n=%" PRId64 " ", worst / columns);
    APPEND(v->reason, "%s=%" PRId64 ": got %.9g, expected %.9g", grouped ? "group" : "c",
           worst % columns, printed(got[worst]), row->truth(r, worst).value);
}

/* An output like x, beside the main one. */
static void judge_other(const struct reference *reference, const struct rule *rule,
                        struct verdict *v) {
    struct verdict own;
    judge_tensor(reference, NULL, rule, &own);
    v->error_units = fmax(v->error_units, own.error_units);
    v->ok &= own.ok;
    if (!own.ok)
        ADD_CLAUSE(v->reason, "in %s, %s", op_of(reference->inputs->of)->tensors[rule->tensor].noun,
                   own.reason);
}

static struct rule rule_for(enum tensor tensor, struct source y, double tolerance, bool peer) {
    struct rule rule = {.tensor = tensor,
                        .y = y,
                        .output = rounding_of(y.dtype, y.scale),
                        .tolerance = tolerance,
                        .zero_padding = !peer};
    rule.saturated = peer && y.dtype == INNORM_INT8 ? -128 * y.scale : rule.output.low;
    return rule;
}

static struct rule rule_of(const struct reference *reference, const struct output *output,
                           enum tensor tensor) {
    struct rule rule =
        rule_for(tensor, source_output(&reference->inputs->problem, output->tensor[tensor]),
                 output->tolerance, output->peer);
    if (output->has_intermediate)
        rule.intermediate = rounding_of(output->intermediate, 1);
    return rule;
}

void judge_output(const struct reference *reference, const struct output *output,
                  struct verdict *verdict) {
    const struct op *op = op_of(reference->inputs->of);
    struct rule rule = rule_of(reference, output, op->output);
    judge_tensor(reference, output->earlier, &rule, verdict);
    if (output->has_intermediate && output->intermediate != INNORM_FP32 && op->output != TENSOR_Y)
        ADD_CLAUSE(verdict->notes, "weak check: it rounds the terms of its sums to %s",
                   dtype_name(output->intermediate));
    FOR_EACH_TENSOR (t) {
        if (!output->tensor[t] || t == op->output)
            continue;
        rule = rule_of(reference, output, t);
        if (op->tensors[t].truth)
            judge_small(reference, t, output->tensor[t], &rule, verdict);
        else
            judge_other(reference, &rule, verdict);
    }
}

bool judge_blames_first_value(const struct reference *reference, const struct output *output,
                              const struct verdict *verdict) {
    struct rule rule = rule_of(reference, output, TENSOR_Y);
    return verdict->wrong &&
           cause_is_first_value(&(struct suspect){reference, NULL, &rule, verdict->worst});
}

const char *judge_blindness(const struct reference *reference) {
    int64_t instances = reference->layout.n * reference->layout.c;
    int64_t overflowed = reference->inputs->of->files.x ? 0 : reference->spoiled;
    if (reference->unjudged + overflowed < instances)
        return NULL;
    return overflowed
               ? "nothing can be judged: the generated x overflows its dtype in every instance"
               : "nothing can be judged: every instance is beyond fp32, where kernels need S * "
                 "variance up to 1e37 and variance + epsilon from 1e-37";
}

static void judge_expected_tensor(const struct reference *unrounded,
                                  const struct npy_array *expected, struct verdict *verdict) {
    const struct inputs *inputs = unrounded->inputs;
    struct rule rule =
        rule_for(op_of(inputs->of)->output, source_file(expected, inputs->problem.output_scale),
                 inputs->of->tolerance.units, true);
    if (expected->type == NPY_FLOAT64)
        rule.output = (struct rounding){0x1p-53, 0, INFINITY, -INFINITY, INFINITY};
    rule.forgiven = inputs->of->expected_tolerance;
    judge_tensor(unrounded, NULL, &rule, verdict);
    if (!verdict->ok && verdict->max_abs_error <= FEW_DECIMALS)
        ADD_CLAUSE(verdict->reason,
                   "none is off by more than %.2g, so if the file was rounded to a few decimals, "
                   "set \"expected_tolerance\"",
                   verdict->max_abs_error);
}

static bool judge_expected_small(const struct reference *unrounded, enum tensor tensor,
                                 const struct npy_array *expected, struct verdict *verdict) {
    const struct bench_case *c = unrounded->inputs->of;
    float *values = calloc((size_t)expected->count, sizeof *values);
    for (int64_t i = 0; values && i < expected->count; i++)
        values[i] = (float)npy_get(expected, i);
    if (values)
        judge_small(
            unrounded, tensor, values,
            &(struct rule){.tolerance = c->tolerance.units, .forgiven = c->expected_tolerance},
            verdict);
    free(values);
    return values != NULL;
}

static bool judge_files(const struct reference *stored, const struct npy_array files[TENSOR_COUNT],
                        struct verdict *verdict, struct error *err) {
    const struct inputs *inputs = stored->inputs;
    const struct op *op = op_of(inputs->of);
    struct source sources[TENSOR_COUNT];
    FOR_EACH_TENSOR (t)
        sources[t] = files[t].data ? source_file(&files[t], inputs->problem.input_scale)
                                   : stored->sources[t];
    struct reference unrounded;
    if (!reference_make_from(&unrounded, inputs, sources, err))
        return false;
    if (files[op->output].data)
        judge_expected_tensor(&unrounded, &files[op->output], verdict);
    bool ok = true;
    FOR_EACH_TENSOR (t)
        if (files[t].data && op->tensors[t].truth)
            ok = ok && judge_expected_small(&unrounded, t, &files[t], verdict);
    reference_free(&unrounded);
    return ok || FAIL(err, "out of memory");
}

bool judge_expected(const struct reference *reference, struct verdict *verdict, struct error *err) {
    const struct bench_case *c = reference->inputs->of;
    *verdict = (struct verdict){.ok = true};
    if (!case_has_expected(c))
        return true;
    struct npy_array files[TENSOR_COUNT] = {0};
    bool ok = true;
    FOR_EACH_TENSOR (t) {
        struct tensor_form form = tensor_form(c, t);
        if (form.large || form.written)
            ok = ok &&
                 source_open(&files[t], form.written ? expected_file(c, t) : c->files.tensor[t],
                             form.count, err);
    }
    ok = ok && judge_files(reference, files, verdict, err);
    FOR_EACH_TENSOR (t)
        npy_close(&files[t]);
    return ok;
}
