/* A value for each column of an interleaved slab, in shared memory that is aligned to 16 bytes.
 * A thread reads V adjacent ones, so each V make a row, with a pitch that spares bank conflicts.
 *
 * In an irregular slab a thread may begin anywhere in a row, so each row goes on with a copy of the
 * next. Foreign elements find anything, and need a row ahead of the first column's. A flat slab's
 * table runs on past its last column, and begins again. */
#pragma once

#include "tuned/addressing/walk.cuh"

template <class Slab, class T> class ColumnTable {
    static constexpr uint32_t V = Slab::V;
    static constexpr bool OVERLAPS = Slab::IRREGULAR && V > 1;

  public:
    static constexpr uint32_t PITCH = TUNED_TABLE_PITCH(V, sizeof(T), OVERLAPS);

    __device__ __forceinline__ ColumnTable(const Slab &of, uint32_t offset)
        : slab(of), rows(static_cast<T *>(__builtin_assume_aligned(shared_memory() + offset, 16))) {
    }

    __device__ __forceinline__ const T &operator[](int column) const {
        return *place(column);
    }

    __device__ __forceinline__ void enter(int column, T value) const {
#pragma unroll 1
        do {
            *place(column) = value;
            if constexpr (OVERLAPS)
                *(place(column) - (PITCH - V)) = value;
        } while (OVERLAPS && (column += slab.width()) < slab.p.table_places);
    }

    /* The values for the elements of this thread's vectors. */
    __device__ __forceinline__ void read(T (&own)[V]) const {
        constexpr int AT_ONCE = Slab::IRREGULAR ? 1 : 16 / sizeof(T);
        const T *first = place(slab.own_place());
#pragma unroll
        for (uint32_t j = 0; j < V; j += AT_ONCE) {
            Packed<T, AT_ONCE> some = load_packed<AT_ONCE>(first + j);
            memcpy(own + j, &some, sizeof some);
        }
    }

  private:
    __device__ __forceinline__ T *place(int column) const {
        const uint32_t at = column + (OVERLAPS ? V : 0);
        return rows + (at + at / V * (PITCH - V));
    }

    const Slab &slab;
    T *rows;
};
