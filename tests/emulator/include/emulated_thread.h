// What a running GPU thread can ask of the emulator.
#ifndef EMULATED_THREAD_H
#define EMULATED_THREAD_H

#include <stddef.h>
#include <stdint.h>

struct uint3 {
    unsigned x, y, z;
};

struct dim3 {
    unsigned x, y, z;
    constexpr dim3(unsigned x_ = 1, unsigned y_ = 1, unsigned z_ = 1) : x(x_), y(y_), z(z_) {}
};

// The scheduler sets these for whichever thread it resumes.
inline uint3 threadIdx, blockIdx;
inline dim3 blockDim, gridDim;

namespace emulator {

inline uint64_t volume(dim3 size) {
    return uint64_t(size.x) * size.y * size.z;
}

unsigned lane_id();
void *block_shared_memory();
// Returns whether any thread voted.
bool block_barrier(bool vote = false);

void cluster_arrive();
void cluster_wait();
// The like of an address in this block's shared memory, in a living block of its cluster.
void *in_block(void *shared, unsigned cluster_rank);

// Waits for the lanes of `mask`, and returns what lane `source` offered.
uint64_t warp_exchange(unsigned mask, uint64_t offered, unsigned source);

// Lets every other block run. A grid that only polls, without progress, is deadlocked.
void poll();
void note_progress();

// An asynchronous copy lands as late as it may: when its thread waits for its group.
void start_copy(void *to, const void *from, size_t bytes);
void commit_copies();
void await_copies(int groups_left_pending);

// Ends the launch with an error.
void abort_launch(const char *what);

} // namespace emulator

#endif
