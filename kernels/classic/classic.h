/* The classic kernels, as the tool sees them: one kernel body, and a reduction to each variant. */
#ifndef INNORM_CLASSIC_H
#define INNORM_CLASSIC_H

#include "innorm.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct classic_plan classic_plan;

/* `variant` is a name in variants.h. The rules of innorm.h hold here too. */
innorm_status classic_plan_create(const char *variant, const innorm_problem *problem,
                                  classic_plan **plan, innorm_message *why);
void classic_plan_destroy(classic_plan *plan);
size_t classic_workspace_size(const classic_plan *plan);
innorm_status classic_run(const classic_plan *plan, const innorm_tensors *tensors, void *stream,
                          innorm_message *why);
void classic_plan_describe(const classic_plan *plan, const innorm_tensors *tensors, char *text,
                           size_t size);

#ifdef __cplusplus
}
#endif

#endif
