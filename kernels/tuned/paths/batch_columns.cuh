/* The middle of the batch path where a batch is of interleaved sheets. Each instance has a few
 * lanes, which take its values from the copy, and leave x^ * scale + bias for each. */
#pragma once

#include "cuda/epilogue.cuh"
#include "cuda/members.cuh"
#include "tuned/reduction/sums.cuh"

class BatchColumns {
  public:
    __device__ __forceinline__ BatchColumns(const batch_parameters &parameters, uint32_t its_first,
                                            int sheets)
        : p(parameters), members{p.lanes_shift}, first_sheet(its_first),
          columns(sheets * p.pixel.divisor) {}

    /* Starts to load those of the column that comes next. */
    __device__ __forceinline__ void load_weights(int column) {
        next = instance_of(min(column, columns - 1));
        weights = next < 0 ? Affine{} : channel_affine(p.op, fast_remainder(next, p.weights));
    }

    __device__ __forceinline__ int first_column() const {
        return members.first_column();
    }

    template <class In>
    __device__ __forceinline__ void normalize(const In *copy, float *normalized) {
        const int steps = (p.pixels + members.count() - 1) >> members.shift;
        if (steps <= 2)
            take_columns<1, 2>(copy, normalized);
        else if (steps <= 4)
            take_columns<2, 4>(copy, normalized);
        else if (steps <= 6)
            take_columns<4, 6>(copy, normalized);
        else if (steps <= 9)
            take_columns<6, 9>(copy, normalized);
        else if (steps <= 12)
            take_columns<9, 12>(copy, normalized);
        else
            take_columns<12, TUNED_BATCH_STEPS>(copy, normalized);
    }

  private:
    /* Negative in padding. */
    __device__ __forceinline__ int instance_of(int column) const {
        const uint32_t stored = first_sheet * p.pixel.divisor + column;
        if (!p.padded)
            return stored;
        const uint32_t sample = fast_quotient(stored, p.stored_channels);
        const uint32_t channel = stored - sample * p.stored_channels.divisor;
        return channel < p.channels ? int(sample * p.channels + channel) : -1;
    }

    /* Every member has from LEAST to MOST values of its column. */
    template <int LEAST, int MOST, class In>
    __device__ __forceinline__ void take_columns(const In *copy, float *normalized) {
        const int count = (p.pixels - members.own() + members.count() - 1) >> members.shift;
        const int apart = p.pixel.divisor << members.shift;
        auto each_value = [&](auto f) {
#pragma unroll
            for (int k = 0; k < MOST; k++)
                if (k < LEAST || k < count)
                    f(k);
        };
        members.each_column<true>(columns, [&](int own, bool exists) {
            const int instance = next, column = min(own, columns - 1);
            const Affine own_weights = weights;
            load_weights(own + (blockDim.x >> members.shift));
            const int top =
                column + fast_quotient(column, p.pixel) * (p.spatial.divisor - p.pixel.divisor);
            const int at = top + members.own() * p.pixel.divisor;
            Packed<In, 1> stored[MOST] = {};
            each_value([&](int k) { stored[k] = load_packed<1>(copy + at + k * apart); });
            float x[MOST] = {};
            Moments m;
            if constexpr (sizeof(In) == 1)
                m = byte_moments(stored, x, each_value);
            else
                m = float_moments(stored, load_packed<1>(copy + top), x, each_value);
            const bool saves = exists && members.own() == 0;
            const Affine result =
                instance < 0 ? Affine{} : normalizer(p.op, m, own_weights, saves, instance);
            if (!exists)
                return;
            if (sizeof(In) > 1 && instance < 0) /* a gain of zero would keep a NaN */
                each_value([&](int k) { normalized[at + k * apart] = 0; });
            else
                each_value([&](int k) {
                    normalized[at + k * apart] = fmaf(x[k], result.gain, result.offset);
                });
        });
    }

    template <class T> struct Pair {
        T sum, squares;

        __device__ __forceinline__ Pair &operator+=(Pair more) {
            sum += more.sum;
            squares += more.squares;
            return *this;
        }
    };

    /* This and the next also fill in x. */
    template <int MOST, class Each>
    __device__ __forceinline__ Moments byte_moments(const Packed<uint8_t, 1> (&stored)[MOST],
                                                    float (&x)[MOST], Each each_value) const {
        const uint32_t flip = p.op.signed_input ? 0x80 : 0;
        Pair<uint32_t> own = {};
        each_value([&](int k) {
            const uint32_t byte = stored[k].word[0] ^ flip;
            own += {byte, byte * byte};
            x[k] = (float)(int)(byte - flip);
        });
        const Pair<uint32_t> all = members.sum(own);
        ByteSums<4, 1> sums;
        sums.count = p.pixels;
        sums.sum[0] = all.sum;
        sums.squares[0] = all.squares;
        return sums.moments(0, p.op.signed_input);
    }

    /* The top value gives a constant its own mean. It may be far from any other mean, whose
     * rounding the second pass makes good. */
    template <class In, int MOST, class Each>
    __device__ __forceinline__ Moments float_moments(const Packed<In, 1> (&stored)[MOST],
                                                     Packed<In, 1> top, float (&x)[MOST],
                                                     Each each_value) const {
        const float pivot = element(top, 0, false);
        float sum = 0;
        each_value([&](int k) {
            x[k] = element(stored[k], 0, false);
            sum += x[k] - pivot;
        });
        const float mean = fmaf(members.sum(sum), p.op.inverse_count, pivot);
        Pair<float> own = {};
        each_value([&](int k) {
            own.sum += x[k] - mean;
            own.squares = fmaf(x[k] - mean, x[k] - mean, own.squares);
        });
        const Pair<float> all = members.sum(own);
        const float step = all.sum * p.op.inverse_count;
        return {(float)p.pixels, mean + step, max_nan(fmaf(-step, all.sum, all.squares), 0.0f)};
    }

    const batch_parameters &p;
    Members members;
    uint32_t first_sheet;
    int columns;
    int next = 0; /* an instance, and its weights */
    Affine weights = {};
};
