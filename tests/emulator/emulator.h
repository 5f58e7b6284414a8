/* A pretend GPU, on which the project's .cu files run when they are compiled as plain C++ against
 * the headers in include/. Host memory is device memory, and a launch ends before it returns.
 * To run on it, a kernel must:
 *
 * - launch through gpu_launch(), with one struct of 33 to 1,024 bytes held on the stack;
 * - use only dynamic shared memory, through shared_memory();
 * - keep inline PTX in cuda/ptx.cuh, with plain forms of it, and of any new intrinsic, in include/;
 * - wait for another block only by polling with load_relaxed().
 *
 * This is what a test may set and read. */
#ifndef EMULATOR_H
#define EMULATOR_H

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

struct emulated_device {
    int sms;
    int threads_per_sm;
    int shared_per_sm; /* bytes, of which each resident block costs 1 KiB more than it asks for */
    int l2_bytes;
    int largest_cluster;
    bool backwards; /* run the last block, warp and lane first */
};

extern struct emulated_device emulated_device;

/* Back to the default device: three SMs, each the size of an H100's. */
void emulator_reset(void);

#ifdef __cplusplus
}
#endif

#endif
