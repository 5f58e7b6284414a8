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
        each_vectors<false>(skew + shift, from, [&](const auto &spots) {
#pragma unroll
            for (auto spot : spots)
                if (spot.exists)
                    copy_async<Packed<T, V>::BYTES>(to + spot.place, 0, spot.in_tensor,
                                                    cache_policy(Eviction::first));
        });
    }

    /* Each element of y lies at the start of a Place. */
    template <class T, class Place> __device__ __forceinline__ void store(const Place *from) const {
        T *to = static_cast<T *>(p.op.y) + origin;
        auto store_whole = [&](bool kept) {
            each_vectors<true>(skew, to, [&](const auto &spots) { store_at(spots, from, kept); });
        };
        p.op.keeps_output ? store_whole(true) : store_whole(false);
        if (p.ragged)
            store_edges(to, from);
    }

    const tile_parameters &p;
    uint32_t first_column; /* among those of all the sheets */
    int columns, bands;    /* the former of a turn */

  private:
    template <class T> struct Spot {
        int place;
        T *in_tensor;
        bool exists;
    };

    template <int N, class T, class Place>
    static __device__ __forceinline__ Packed<T, N> value_at(Spot<T> spot, const Place *from) {
        return gathered<T, N>(from + (spot.exists ? spot.place : 0));
    }

    template <int N, class T, class Place>
    static __device__ __forceinline__ void store_at(const Spot<T> (&spots)[N], const Place *from,
                                                    bool kept) {
        Packed<T, V> y[N];
#pragma unroll
        for (int k = 0; k < N; k++)
            y[k] = value_at<V>(spots[k], from);
        if (N > 1) /* or each load would move next to its store */
            __syncwarp();
#pragma unroll
        for (int k = 0; k < N; k++)
            if (spots[k].exists)
                store_global(spots[k].in_tensor, y[k], kept);
    }

    /* A thread keeps to one quarter of the rows' first vectors, or of their last; and to one
     * element of the quarter that the row's edge cuts. */
    template <class T, class Place>
    __device__ __forceinline__ void store_edges(T *to, const Place *from) const {
        constexpr int W = V / 4;
        const int own = threadIdx.x % 4, reach = threadIdx.x & 4 ? length : 0;
#pragma unroll 1
        for (int done = 0; done < rows(); done += blockDim.x / 8) {
            if (done + (int)threadIdx.x / 32 * 4 >= rows())
                break;
            const int row = done + threadIdx.x / 8, first = skew + row * p.row_pitch;
            const int edge = first + reach, end = row < rows() ? first + length : 0;
            auto spot_of = [&](int place, int count, bool is_cut) -> Spot<T> {
                return {place, to + (place + row * p.row_gap),
                        bool(is_cut & (place >= first) & (place + count <= end))};
            };
            const Spot<T> quarter = spot_of((edge & -V) + own * W, W, edge & (V - 1));
            const Spot<T> one = spot_of((edge & -W) + own, 1, (own < W) & bool(edge & (W - 1)));
            const Packed<T, W> several = value_at<W>(quarter, from);
            const Packed<T, 1> single = value_at<1>(one, from);
            if (quarter.exists)
                store_packed(quarter.in_tensor, several);
            if (one.exists)
                store_packed(one.in_tensor, single);
        }
    }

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

    /* Calls f with arrays of spots, for the vectors that touch a row, or that lie WITHIN one. The
     * first row begins at place `start`, and `tensor` is place 0. Of a run, whole warps take
     * several rows at a time and with no branch, since little else is left to hide their latency.
     */
    template <bool WITHIN, class T, class F>
    __device__ __forceinline__ void each_vectors(int start, T *tensor, F f) const {
        constexpr int MARGIN = WITHIN ? V - 1 : 0;
        if (!is_run()) {
#pragma unroll 2
            for (int place = ((start + MARGIN) & -V) + threadIdx.x * V;
                 place < start + length - MARGIN; place += blockDim.x * V) {
                const Spot<T> spots[] = {{place, tensor + (uint32_t)place, true}};
                f(spots);
            }
            return;
        }
        const int first = fast_quotient(threadIdx.x, p.row_vectors);
        const int own = (threadIdx.x - first * p.row_vectors.divisor) * V;
        const int slack = first < p.rows_at_once ? length - 2 * MARGIN - own : -V;
        const int end = start + (rows() - 1) * p.row_pitch + length - MARGIN;
        int at = start + MARGIN + first * p.row_pitch + own;
        /* A gap may be negative, but not together with the places that it follows. */
        tensor += (int)(first * p.row_gap);
#pragma unroll 1
        for (int left = end; left > 0; left -= TUNED_CHUNK * p.copy_pitch) {
            Spot<T> spots[TUNED_CHUNK];
#pragma unroll
            for (int k = 0; k < TUNED_CHUNK; k++, at += p.copy_pitch) {
                const int place = at & -V;
                spots[k] = {place, tensor + (place + k * p.copy_gap), place < min(at + slack, end)};
            }
            f(spots);
            tensor += (int)(TUNED_CHUNK * p.copy_gap);
            forget_address(tensor);
        }
    }

    int64_t origin;   /* in the tensor, of place 0 */
    int skew, length; /* of the first row, and of each */
};
