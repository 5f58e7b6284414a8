/* A tile is the instances that one block copies into shared memory: several whole bands, which
 * make one row, or a run of their channels. A band is a sheet, whose run has a row for each pixel.
 * Or it is a sample of several sheets, whose run is one row: then each turn has the same weights.
 * Every row lies against vectors as it does in the tensor, so any size and offset moves as aligned
 * vectors.
 *
 * A place counts elements from the vector in which the tile begins. */
#pragma once

#include "cuda/packed.cuh"
#include "tuned/parameters.h"

template <int V> class Tile {
  public:
    __device__ __forceinline__ explicit Tile(const tile_parameters &parameters) : p(parameters) {
        const uint32_t group = fast_quotient(blockIdx.x, p.runs);
        const uint32_t band = group * p.bands;
        const uint32_t channel = (blockIdx.x - group * p.runs.divisor) * p.columns;
        first_column = band * p.width + channel;
        columns = is_run() ? min(p.columns, p.width - channel) : p.columns;
        bands = min(p.bands, p.all_bands - band);
        length = is_run() ? columns * p.column_span : bands * p.band_elements;
        const int64_t start = (int64_t)band * p.band_elements + channel * p.column_span;
        skew = (int)(start + p.op.phase) & (V - 1);
        origin = start - skew;
    }

    /* Of a column's first pixel. */
    __device__ __forceinline__ int top(int column) const {
        return skew + column * p.column_pitch + __umulhi(column, p.over_width) * p.sheet_gap;
    }

    /* The places by which another tensor's elements lie further on than those of x. */
    template <class T> __device__ __forceinline__ int shift_of(const void *tensor) const {
        const uint32_t first = (uint32_t)(reinterpret_cast<uintptr_t>(tensor) / sizeof(T) + origin);
        return (int)((first + skew) & (V - 1)) - skew;
    }

    /* Starts to copy the vectors that cover the rows. */
    template <class T>
    __device__ __forceinline__ void fetch(const void *tensor, T *to, int shift = 0) const {
        const T *from = static_cast<const T *>(tensor) + (origin - shift);
        each_vector<false>(skew + shift, [&](int place, uint32_t index) {
            copy_async<Packed<T, V>::BYTES>(to + place, 0, from + index,
                                            cache_policy(Eviction::first));
        });
    }

    /* Each element of y lies at the start of a Place. */
    template <class T, class Place> __device__ __forceinline__ void store(const Place *from) const {
        T *to = static_cast<T *>(p.op.y) + origin;
        each_vector<true>(skew, [&](int place, uint32_t index) {
            store_global(to + index, gathered<T, V>(from + place), p.op.keeps_output);
        });
        if (!p.ragged)
            return;
        /* A thread keeps to one quarter of the rows' first vectors, or of their last; and to one
         * element of the quarter that the row's edge cuts. */
        constexpr int W = V / 4;
        const int own = threadIdx.x % 4, reach = threadIdx.x & 4 ? length : 0;
#pragma unroll 1
        for (int row = threadIdx.x / 8; row < rows(); row += blockDim.x / 8) {
            const int first = skew + row * p.row_pitch, edge = first + reach;
            const int quarter = (edge & -V) + own * W, place = (edge & -W) + own;
            if (edge & (V - 1) && quarter >= first && quarter + W <= first + length)
                store_packed(to + index_of(row, quarter), gathered<T, W>(from + quarter));
            if (edge & (W - 1) && own < W && (unsigned)(place - first) < (unsigned)length)
                store_packed(to + index_of(row, place), gathered<T, 1>(from + place));
        }
    }

    const tile_parameters &p;
    uint32_t first_column; /* among those of all the sheets */
    int columns, bands;    /* the former of a turn */

  private:
    template <class T, int N, class Place>
    static __device__ __forceinline__ Packed<T, N> gathered(const Place *from) {
        const Packed<Place, N> places = load_packed<N>(from);
        Packed<T, N> close;
#pragma unroll
        for (int w = 0; w < close.WORDS; w++)
            close.word[w] = sizeof(Place) == sizeof(T)
                                ? places.word[w]
                                : __byte_perm(places.word[2 * w % places.WORDS],
                                              places.word[(2 * w + 1) % places.WORDS], 0x6420);
        return close;
    }

    __device__ __forceinline__ bool is_run() const {
        return p.runs.divisor > 1;
    }

    __device__ __forceinline__ int rows() const {
        return is_run() ? bands * p.band_rows : 1;
    }

    /* From the origin. */
    __device__ __forceinline__ uint32_t index_of(int row, int place) const {
        return place + row * p.row_gap;
    }

    /* Calls f(place, index) for the vectors that touch a row, or that lie WITHIN one. The first row
     * begins at place `start`. */
    template <bool WITHIN, class F>
    __device__ __forceinline__ void each_vector(int start, F f) const {
        constexpr int MARGIN = WITHIN ? V - 1 : 0;
        if (!is_run()) {
#pragma unroll 2
            for (int place = ((start + MARGIN) & -V) + threadIdx.x * V;
                 place < start + length - MARGIN; place += blockDim.x * V)
                f(place, place);
            return;
        }
        const int first = fast_quotient(threadIdx.x, p.row_vectors);
        const int own = (threadIdx.x - first * p.row_vectors.divisor) * V;
        const int end = first < p.rows_at_once ? start + MARGIN + rows() * p.row_pitch : 0;
        const int least = own + 2 * MARGIN - length;
        uint32_t gap = first * p.row_gap;
#pragma unroll 1
        for (int begin = start + MARGIN + first * p.row_pitch; begin < end;
             begin += p.rows_at_once * p.row_pitch, gap += p.rows_at_once * p.row_gap)
            if (const int place = (begin & -V) + own; (begin & (V - 1)) > least)
                f(place, place + gap);
    }

    int64_t origin;   /* in the tensor, of place 0 */
    int skew, length; /* of the first row, and of each */
};
