#include "pins.h"

#include "support/testing.h"
#include "trial.h"

static innorm_status run(const void *plan, const innorm_tensors *tensors, innorm_message *why) {
    return innorm_run(plan, tensors, NULL, why);
}

innorm_plan *plan_for(const struct host_case *h, const char *tuning) {
    innorm_options options = {.size = sizeof options, .device = INNORM_CUDA, .tuning = tuning};
    innorm_plan *plan;
    innorm_message why;
    if (innorm_plan_create(&h->inputs.problem, &options, &plan, &why) != INNORM_OK)
        fail_msg("%s: %s", h->inputs.of->id, why.text);
    return plan;
}

void try_plan(const struct host_case *h, const innorm_plan *plan) {
    char label[256];
    innorm_plan_describe(plan, NULL, label, sizeof label);
    run_trial(h, &(struct planned){label, run, plan, innorm_workspace_size(plan)});
}

void try_pin(const char *pin, struct host_case *h) {
    innorm_plan *plan = plan_for(h, pin);
    try_plan(h, plan);
    innorm_plan_destroy(plan);
    host_case_close(h);
}

void try_pin_anew(const char *pin, struct host_case *h) {
    struct error err;
    reference_free(&h->reference);
    assert_true(reference_make(&h->reference, &h->inputs, &err));
    try_pin(pin, h);
}
