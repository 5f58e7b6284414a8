#include "classic/classic.h"
#include "classic/variants.h"
#include "support/testing.h"
#include "trial.h"

#include <stdio.h>

static innorm_status run(const void *plan, const innorm_tensors *tensors, innorm_message *why) {
    return classic_run(plan, tensors, NULL, why);
}

static void try_variants(const struct host_case *h) {
    static const char *const variants[] = {CLASSIC_VARIANTS(CLASSIC_NAME)};
    for (size_t v = 0; v < sizeof variants / sizeof *variants; v++) {
        classic_plan *plan;
        innorm_message why;
        if (classic_plan_create(variants[v], &h->inputs.problem, &plan, &why) != INNORM_OK)
            fail_msg("%s, %s: %s", h->inputs.of->id, variants[v], why.text);
        char label[200];
        int used = snprintf(label, sizeof label, "%s with ", variants[v]);
        classic_plan_describe(plan, NULL, label + used, sizeof label - used);
        run_trial(h, &(struct planned){label, run, plan, classic_workspace_size(plan)});
        classic_plan_destroy(plan);
    }
}

int main(void) {
    return run_trial_groups("classic", try_variants);
}
