/* How the blocks of a cluster learn one another's sums: each stores them straight into the
 * others' shared memory, where a mailbox counts them in. The hardware runs a cluster's
 * blocks together, and none ends before all its words are in. There are one or two rounds, each
 * with its own words. */
#pragma once

#include "cuda/ptx.cuh"
#include "tuned/parameters.h"

struct Inbox {
    const int &offset, &count; /* into shared memory, and the words of a round */

    template <class Parameters>
    __device__ __forceinline__ explicit Inbox(const Parameters &p)
        : offset(p.inbox_offset), count(p.inbox_words) {}

    /* The whole cluster calls this early, and cluster_wait() before it first sends. */
    __device__ __forceinline__ void open() const {
        if (threadIdx.x == 0)
            for (int round = 0; round < 2; round++)
                mailbox_open(mailbox(round), count * sizeof(uint64_t));
        cluster_arrive();
    }

    template <class T>
    __device__ __forceinline__ void send(int round, uint32_t block, int index, T value) const {
        uint64_t word;
        static_assert(sizeof value == sizeof word);
        memcpy(&word, &value, sizeof word);
        mailbox_send(mailbox(round), block, words(round) + index, word);
    }

    template <class T> __device__ __forceinline__ const T *wait(int round) const {
        mailbox_wait(mailbox(round));
        return reinterpret_cast<const T *>(words(round));
    }

    __device__ __forceinline__ uint64_t *mailbox(int round) const {
        return reinterpret_cast<uint64_t *>(shared_memory() + offset) + round;
    }

    __device__ __forceinline__ uint64_t *words(int round) const {
        return mailbox(2) + round * count;
    }
};
