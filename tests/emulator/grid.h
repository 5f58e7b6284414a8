// Between the runtime calls and the scheduler.
#ifndef EMULATOR_GRID_H
#define EMULATOR_GRID_H

#include <cuda_runtime.h>
#include <string>
#include <vector>

namespace emulator {

// A launch does not say how large the kernel's parameter is. Every struct of more than 32 bytes is
// passed in memory, so a kernel can be handed this one instead, and reads only the part it knows.
struct Parameter {
    alignas(16) unsigned char bytes[1024];
};

using Kernel = void (*)(Parameter);

// Runs every thread of the grid, with `resident` blocks alive at a time, which may be a cluster.
// Returns what went wrong, or an empty string.
std::string run_grid(const cudaLaunchConfig_t &config, unsigned resident, bool clustered,
                     Kernel kernel, const Parameter &parameter);

struct AsyncCopy {
    void *to; // NULL marks the end of a group
    const void *from;
    size_t bytes;
};

// The running thread's, oldest first.
std::vector<AsyncCopy> &pending_copies();

} // namespace emulator

#endif
