// The scheduler. Each lane runs until it must wait, each warp until all its lanes must, and each
// block likewise, so that threads drift as far apart as their barriers allow: a missing barrier
// gives a wrong answer here, where on a GPU it usually goes unseen.
#include "grid.h"

#include "emulator.h"
#include "fiber.h"
#include "guarded.h"

#include <algorithm>
#include <vector>

namespace emulator {
namespace {

constexpr unsigned WARP = 32;
constexpr uint64_t POISON = ~0ull; // a NaN in every floating-point type
constexpr int MAX_IDLE_ROUNDS = 2000;

struct Thread {
    Fiber fiber;
    unsigned mask;   // of the warp-wide call that it waits in
    unsigned source; // the lane whose offer it takes
    uint64_t offered, received;
    std::vector<AsyncCopy> copies;
};

// Each field is a set of lanes.
struct Warp {
    unsigned alive, ready, polling, at_warp_call, at_barrier;
};

struct Block {
    uint3 index;
    Thread *const *threads;
    std::vector<Warp> warps;
    unsigned alive, at_barrier, arrived;
    bool votes, voted; // at this barrier, and at the last
    void *shared;
};

// Fibers outlive a launch, since making one costs several system calls.
std::vector<Thread *> &pool = *new std::vector<Thread *>;
Fiber scheduler;
Kernel launched_kernel;
Parameter launched_parameter;
std::string fault;
bool progressed;
bool running; // still true at the next launch if a signal handler jumped out of this one
Block *block;
std::vector<Block> *slots_in_use;
unsigned cluster_size; // 0 without clusters
unsigned rank;         // of the running thread in its block

Thread &self() {
    return *block->threads[rank];
}

Warp &own_warp() {
    return block->warps[rank / WARP];
}

unsigned own_lane() {
    return 1u << rank % WARP;
}

void suspend() {
    own_warp().ready &= ~own_lane();
    self().fiber.switch_to(scheduler);
}

// Completes the warp-wide call of `mask` if all its living lanes have come to it.
void try_warp_call(unsigned mask) {
    Warp &warp = own_warp();
    unsigned members = mask & warp.alive;
    if (members & ~warp.at_warp_call)
        return;
    Thread *const *lanes = block->threads + rank / WARP * WARP;
    for (unsigned rest = members; rest; rest &= rest - 1)
        if (lanes[__builtin_ctz(rest)]->mask != mask)
            return;
    for (unsigned rest = members; rest; rest &= rest - 1) {
        Thread &lane = *lanes[__builtin_ctz(rest)];
        lane.received = members >> lane.source & 1 ? lanes[lane.source]->offered : POISON;
    }
    warp.at_warp_call &= ~members;
    warp.ready |= members;
}

void try_barrier() {
    if (block->at_barrier < block->alive)
        return;
    block->at_barrier = 0;
    block->voted = block->votes;
    block->votes = false;
    for (Warp &warp : block->warps) {
        warp.ready |= warp.at_barrier;
        warp.at_barrier = 0;
    }
}

void thread_main() {
    for (;;) {
        launched_kernel(launched_parameter);
        self().copies.clear();
        own_warp().alive &= ~own_lane();
        block->alive--;
        progressed = true;
        for (unsigned rest = own_warp().at_warp_call; rest; rest &= rest - 1)
            try_warp_call(block->threads[rank / WARP * WARP + __builtin_ctz(rest)]->mask);
        try_barrier();
        suspend();
    }
}

uint3 unflatten(uint64_t index, dim3 size) {
    return {unsigned(index % size.x), unsigned(index / size.x % size.y),
            unsigned(index / size.x / size.y)};
}

size_t in_order(size_t i, size_t count) {
    return emulated_device.backwards ? count - 1 - i : i;
}

void admit(Block &b, uint64_t index, size_t shared_bytes) {
    b.index = unflatten(index, gridDim);
    if (cluster_size) {
        uint3 turned = unflatten(index, dim3(gridDim.y, gridDim.x, gridDim.z));
        b.index = {turned.y, turned.x, turned.z};
    }
    b.alive = volume(blockDim);
    b.arrived = 0;
    b.warps.assign((b.alive + WARP - 1) / WARP, Warp{});
    for (unsigned t = 0; t < b.alive; t++)
        b.warps[t / WARP].ready = b.warps[t / WARP].alive |= 1u << t % WARP;
    // NaN in one direction and small numbers in the other, so that bits which depend on it differ.
    memset(b.shared, emulated_device.backwards ? 0x3d : POISON & 0xff, shared_bytes);
}

void run_warp(unsigned index) {
    while (unsigned ready = block->warps[index].ready) {
        rank = index * WARP +
               (emulated_device.backwards ? 31 - __builtin_clz(ready) : __builtin_ctz(ready));
        threadIdx = volume(blockDim) == blockDim.x ? uint3{rank, 0, 0} : unflatten(rank, blockDim);
        scheduler.switch_to(self().fiber);
        if (!fault.empty())
            return;
    }
}

// Until every thread has ended, or waits for something outside the block.
void run_block(Block &b) {
    block = &b;
    blockIdx = b.index;
    for (Warp &warp : b.warps) {
        warp.ready |= warp.polling;
        warp.polling = 0;
    }
    for (bool ran = true; ran;) {
        ran = false;
        for (size_t i = 0; i < b.warps.size() && fault.empty(); i++) {
            size_t w = in_order(i, b.warps.size());
            ran |= b.warps[w].ready != 0;
            run_warp(w);
        }
    }
}

std::string describe_deadlock(const Block &b) {
    int polling = 0, at_warp_call = 0;
    for (const Warp &warp : b.warps) {
        polling += __builtin_popcount(warp.polling);
        at_warp_call += __builtin_popcount(warp.at_warp_call);
    }
    return "deadlock: block " + std::to_string(b.index.x) + " has " + std::to_string(polling) +
           " threads polling, " + std::to_string(b.at_barrier) + " at __syncthreads and " +
           std::to_string(at_warp_call) + " in a warp-wide call";
}

void run_blocks(std::vector<Block> &slots, size_t shared_bytes) {
    uint64_t blocks = volume(gridDim), admitted = 0;
    for (int idle = 0; fault.empty(); idle = progressed ? 0 : idle + 1) {
        const Block *unfinished = nullptr;
        progressed = false;
        bool cluster_ended = cluster_size && std::none_of(slots.begin(), slots.end(),
                                                          [](const Block &b) { return b.alive; });
        for (size_t i = 0; cluster_ended && i < slots.size() && admitted < blocks; i++)
            admit(slots[i], in_order(admitted++, blocks), shared_bytes);
        for (Block &slot : slots) {
            if (!cluster_size && !slot.alive && admitted < blocks)
                admit(slot, in_order(admitted++, blocks), shared_bytes);
            run_block(slot);
            if (slot.alive)
                unfinished = &slot;
        }
        if (!unfinished && admitted == blocks)
            return;
        if (unfinished && idle > MAX_IDLE_ROUNDS)
            fault = describe_deadlock(*unfinished);
    }
}

void prepare_pool(size_t threads) {
    if (running || !fault.empty()) {
        for (Thread *abandoned : pool)
            delete abandoned;
        pool.clear();
        fault.clear();
    }
    while (pool.size() < threads) {
        pool.push_back(new Thread);
        pool.back()->fiber.start(thread_main);
    }
}

} // namespace

std::string run_grid(const cudaLaunchConfig_t &config, unsigned resident, bool clustered,
                     Kernel kernel, const Parameter &parameter) {
    gridDim = config.gridDim;
    blockDim = config.blockDim;
    launched_kernel = kernel;
    launched_parameter = parameter;
    prepare_pool(resident * volume(blockDim));

    size_t shared_bytes = (config.dynamicSmemBytes + 15) / 16 * 16;
    std::vector<Block> slots(resident);
    slots_in_use = &slots;
    cluster_size = clustered ? resident : 0;
    for (unsigned i = 0; i < resident; i++) {
        slots[i].threads = &pool[i * volume(blockDim)];
        slots[i].shared = guarded_alloc(shared_bytes);
    }
    running = true;
    run_blocks(slots, shared_bytes);
    running = false;
    for (Block &slot : slots)
        guarded_free(slot.shared, shared_bytes);
    return fault;
}

void *block_shared_memory() {
    return block->shared;
}

std::vector<AsyncCopy> &pending_copies() {
    return self().copies;
}

unsigned lane_id() {
    return rank % WARP;
}

void cluster_arrive() {
    block->arrived++;
    progressed = true;
}

void cluster_wait() {
    auto is_late = [](const Block &b) { return b.arrived < volume(blockDim); };
    while (std::any_of(slots_in_use->begin(), slots_in_use->end(), is_late))
        poll();
}

void *in_block(void *shared, unsigned cluster_rank) {
    for (const Block &other : *slots_in_use)
        if (cluster_size && other.alive && other.index.y == cluster_rank)
            return static_cast<char *>(other.shared) +
                   (static_cast<char *>(shared) - static_cast<char *>(block->shared));
    abort_launch("a store to a block that has ended, or is not in the cluster");
    return shared;
}

bool block_barrier(bool vote) {
    block->votes |= vote;
    Warp &warp = own_warp();
    warp.ready &= ~own_lane();
    warp.at_barrier |= own_lane();
    block->at_barrier++;
    try_barrier();
    self().fiber.switch_to(scheduler);
    return block->voted;
}

uint64_t warp_exchange(unsigned mask, uint64_t offered, unsigned source) {
    if (!(mask & own_lane()))
        abort_launch("a lane is missing from its own mask");
    Thread &thread = self();
    thread.mask = mask;
    thread.offered = offered;
    thread.source = source;
    own_warp().ready &= ~own_lane();
    own_warp().at_warp_call |= own_lane();
    try_warp_call(mask);
    thread.fiber.switch_to(scheduler);
    return thread.received;
}

void poll() {
    own_warp().polling |= own_lane();
    suspend();
}

void note_progress() {
    progressed = true;
}

void abort_launch(const char *what) {
    fault = std::string(what) + " in block " + std::to_string(blockIdx.x) + ", thread " +
            std::to_string(rank);
    suspend();
}

} // namespace emulator
