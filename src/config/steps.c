#include "config/steps.h"

#include "base/suggest.h"
#include "config/keys.h"
#include "config/scalar.h"
#include "op/op.h"

#include <ctype.h>
#include <stdio.h>

#define SPACES " \t\r\n"

/* From INNORM_STEP_ADD on. */
static const struct word operator_words[] = {{"add", {0}}, {"sub", {0}}, {"mul", {0}}, {"div", {0}},
                                             {"min", {0}}, {"max", {0}}, {0}};

/* From INNORM_OPERAND_CHANNEL on. */
static const struct word operand_words[] = {{"channel", {0}}, {"tensor", {0}}, {0}};

static void offer_words(struct suggestion *nearest, const struct word *words) {
    for (; words->name; words++)
        suggestion_offer(nearest, words->name);
}

static bool read_operand(const char *text, innorm_post_op *op) {
    cJSON json = scalar_of_text(text);
    double number;
    int word;
    if (scalar_word(&json, operand_words, &word))
        op->operand = INNORM_OPERAND_CHANNEL + word;
    else if (scalar_number(&json, &number))
        op->number = (float)number + 0.0F;
    else
        return false;
    return true;
}

/* A path runs to its ".npy", through any spaces. `rest` is what follows its first word. */
static char *join_path(char *path, char **rest) {
    char *cut = *rest ? *rest - 1 : NULL;
    if (cut)
        *cut = ' ';
    const char *next_step = cut ? strchr(cut, ':') : NULL;
    for (char *end = path; (end = strcasestr(end, ".npy")) && (!next_step || end < next_step);) {
        end += strlen(".npy");
        if (!*end || isspace((unsigned char)*end)) {
            *rest = *end ? end + 1 : NULL;
            *end = '\0';
            return path;
        }
    }
    if (cut)
        *cut = '\0';
    return NULL;
}

static bool read_step(char *word, char **rest, innorm_post_op *op, const char **path,
                      struct error *err) {
    char *operand = word;
    cJSON name = scalar_of_text(strsep(&operand, ":"));
    int index;
    if (scalar_word(&name, activation_words, &index)) {
        *op = (innorm_post_op){.step = index == INNORM_IDENTITY ? INNORM_STEP_NONE
                                                                : INNORM_STEP_ACTIVATION,
                               .activation = index};
        return !operand || FAIL(err,
                                "post-op %s takes no operand; an activation uses the keys "
                                "\"alpha\", \"min\" and \"max\"",
                                quote_text(word).text);
    }
    if (!scalar_word(&name, operator_words, &index)) {
        struct suggestion nearest = {.word = word};
        offer_words(&nearest, operator_words);
        offer_words(&nearest, activation_words);
        return FAIL(err,
                    "unknown post-op %s; expected an activation, add, sub, mul, div, min or max%s",
                    quote_text(word).text, suggestion_text(&nearest));
    }
    op->step = INNORM_STEP_ADD + index;
    if (!operand || !*operand)
        return FAIL(err, "post-op %s needs an operand, as in \"%s:channel\"", quote_text(word).text,
                    operator_words[index].name);
    if (read_operand(operand, op)) {
        bool divides = op->step == INNORM_STEP_DIV && op->operand == INNORM_OPERAND_NUMBER;
        return (isfinite(op->number) && !(divides && op->number == 0)) ||
               FAIL(err, "post-op %s: expected a number within fp32's range%s, got %s",
                    quote_text(word).text, divides ? " but not 0" : "", quote_text(operand).text);
    }
    struct suggestion nearest = {.word = operand};
    offer_words(&nearest, operand_words);
    bool misspelt = *suggestion_text(&nearest) && !strpbrk(operand, "./");
    op->operand = INNORM_OPERAND_TENSOR;
    *path = misspelt ? NULL : join_path(operand, rest);
    return *path ||
           FAIL(err, "post-op %s: expected a number, channel, tensor or a .npy path, got %s%s",
                quote_text(word).text, quote_text(operand).text, suggestion_text(&nearest));
}

bool steps_parse(char *text, innorm_post_op steps[INNORM_MAX_POST_OPS],
                 const char *paths[INNORM_MAX_POST_OPS], struct error *err) {
    int count = 0, arrays = 0;
    for (char *word; (word = strsep(&text, SPACES));) {
        innorm_post_op op = {0};
        const char *path = NULL;
        if (*word && !read_step(word, &text, &op, &path, err))
            return false;
        if (op.step == INNORM_STEP_NONE)
            continue;
        if (count == INNORM_MAX_POST_OPS)
            return FAIL(err, "expected at most %d post-ops", INNORM_MAX_POST_OPS);
        steps[count++] = op;
        if (op.operand != INNORM_OPERAND_NUMBER)
            paths[arrays++] = path;
    }
    return true;
}

const char *steps_text(const struct bench_case *c, bool for_id, char *text, size_t size) {
    enum tensor array = TENSOR_OPERAND0;
    size_t used = 0;
    for (int i = 0; i < innorm_post_op_count(&c->problem) && used < size; i++) {
        const innorm_post_op *op = &c->problem.post_ops[i];
        const char *between = for_id ? "_" : i ? " " : "";
        if (op->step == INNORM_STEP_ACTIVATION) {
            used += (size_t)snprintf(text + used, size - used, "%s%s", between,
                                     activation_name(op->activation));
            continue;
        }
        char number[NUMBER_SIZE];
        const char *operand = real_text(op->number, true, number);
        if (op->operand != INNORM_OPERAND_NUMBER) {
            const char *path = c->files.tensor[array++];
            operand =
                path && !for_id ? path : operand_words[op->operand - INNORM_OPERAND_CHANNEL].name;
        }
        used += (size_t)snprintf(text + used, size - used, "%s%s%c%s", between,
                                 operator_words[op->step - INNORM_STEP_ADD].name,
                                 for_id ? '.' : ':', operand);
    }
    return used ? text : NULL;
}
