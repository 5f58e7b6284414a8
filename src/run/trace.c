#include "run/trace.h"

#include <stdio.h>

#ifdef INNORM_WITH_CUDA
#include <cuda_runtime_api.h>
/* These are in the runtime, but their header is a package that a toolkit may lack. */
cudaError_t cudaProfilerStart(void);
cudaError_t cudaProfilerStop(void);
#define WITH_CUDA(call) call
#else
#define WITH_CUDA(call) (void)0
#endif

#if defined INNORM_WITH_CUDA && !defined INNORM_WITHOUT_NVTX
#include <nvtx3/nvToolsExt.h>
#define WITH_NVTX(call) call
#else
#define WITH_NVTX(call) (void)0
#endif

void trace_begin_case(struct runner *runner, const char *id) {
    (void)id;
    runner->traced = runner->device.kind == INNORM_CUDA;
    if (runner->traced) {
        WITH_NVTX(nvtxRangePushA(id));
        WITH_NVTX(nvtxRangePushA("case"));
    }
}

void trace_step(const struct runner *runner, struct step step, const char *tuning) {
    static const char *const phases[] = {
        [PHASE_SETUP] = "setup", [PHASE_JUDGE] = "judge",     [PHASE_PREPARE] = "prepare",
        [PHASE_CHECK] = "check", [PHASE_TIME] = "time",       [PHASE_RELEASE] = "release",
        [PHASE_LOAD] = "load",   [PHASE_CAPTURE] = "capture",
    };
    if (!runner->traced)
        return;
    const struct provider_list *list = runner->request->providers;
    const char *who = step.slot == NO_SLOT              ? "case"
                      : (size_t)step.slot < list->count ? list->choices[step.slot].name
                                                        : "copy";
    char name[256];
    snprintf(name, sizeof name, "%s %s%s%s", who, phases[step.phase], tuning[0] ? " " : "", tuning);
    WITH_NVTX(nvtxRangePop());
    WITH_NVTX(nvtxRangePushA(name));
}

void trace_end_case(struct runner *runner) {
    if (runner->traced) {
        WITH_NVTX(nvtxRangePop());
        WITH_NVTX(nvtxRangePop());
    }
    runner->traced = false;
}

void trace_begin_launch(const struct runner *runner) {
    if (runner->traced && runner->request->options.profile) {
        WITH_CUDA(cudaProfilerStart());
        WITH_NVTX(nvtxRangePushA("launch"));
    }
}

void trace_end_launch(const struct runner *runner) {
    if (runner->traced && runner->request->options.profile) {
        WITH_NVTX(nvtxRangePop());
        WITH_CUDA(cudaProfilerStop());
    }
}
