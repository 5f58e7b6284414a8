/* The layouts with several channels to a pixel (nhwc, hwc8, chw32). Each element of a thread's
 * vectors has a channel and sums of its own. The block lays these entries out in shared memory,
 * where entry i belongs to column i % width, and a group of lanes merges each column: this serves
 * any number of lanes, and flat slabs, whose vectors straddle pixels.
 *
 * The lean class leaves out flat slabs, padding, and entries that do not divide evenly among the
 * threads. */
#pragma once

#include "cuda/exchange.cuh"
#include "tuned/slab.cuh"
#include "tuned/sums.cuh"

template <class InType, class OutType, int VECTOR, bool IS_FULL> class Interleaved {
  public:
    using In = InType;
    using Out = OutType;
    static constexpr int V = VECTOR;
    static constexpr bool FULL = IS_FULL;

    static __device__ __forceinline__ uint32_t own_slab(const slab_parameters &) {
        return blockIdx.x;
    }

    static __device__ __forceinline__ Walk walk(const slab_parameters &p, uint32_t slab,
                                                uint32_t part) {
        int64_t start = fast_quotient(slab, p.slabs_per_sheet) * p.sheet_elements;
        Edges edges = edges_of < FULL ? V : 1 > (p, start);
        uint32_t own_row = fast_quotient(threadIdx.x, p.lanes);
        uint32_t row = part * p.rows + own_row;
        uint32_t column = first_column(p, slab) + fast_remainder(threadIdx.x, p.lanes) * V;
        bool busy = slab < p.slabs && own_row < p.rows && column < p.block_channels;
        return {start + edges.head + (int64_t)row * p.pitch + column,
                busy ? p.steps + (row < edges.long_rows) : 0};
    }

    /* Starts the small loads that reduce() will need. */
    __device__ __forceinline__ Interleaved(const slab_parameters &parameters, uint32_t number)
        : p(parameters), slab(number) {
        real = real_columns();
        if (concluded_column() < real)
            channel = channel_affine(p.op, first_channel() + concluded_column());
        Edges e = edges();
        if (FULL && (int)threadIdx.x < e.head + e.tail)
            edge = read_element<In>(p.op, sheet_start() + e.position(p, threadIdx.x));
    }

    __device__ __forceinline__ void join(Turn turn) {
        if (p.parts.divisor > 1)
            exchange = Exchange(p.boards, turn.team, turn.round, turn.part,
                                p.parts.divisor + p.relay, width());
    }

    __device__ __forceinline__ void start(const Packed<In, V> &first) {
        sums.start(first, p.op.signed_input);
    }

    __device__ __forceinline__ void add(const Packed<In, V> *chunk, int valid) {
        if (valid > 0)
            sums.add(chunk, valid, p.op.signed_input);
    }

    /* Moves the sums into this thread's entries. */
    __device__ __forceinline__ void fold() {
        float2 *own = &entry(threadIdx.x * V);
        int pitch = blockDim.x + 1;
        Moments m[V] = {};
#pragma unroll
        for (int j = 0; j < V; j++)
            m[j] = sums.moments(j, p.op.signed_input);
        float added = m[0].count;
        if (folded > 0) {
#pragma unroll
            for (int j = 0; j < V; j++)
                m[j] = merge({folded, own[j * pitch].x, own[j * pitch].y}, m[j]);
        }
#pragma unroll
        for (int j = 0; j < V; j++)
            own[j * pitch] = make_float2(m[j].mean, m[j].m2);
        folded += added;
        sums.restart();
    }

    template <bool RING> __device__ __forceinline__ void reduce(uint32_t part) {
        fold();
        if (FULL && p.ragged && threadIdx.x < 2 * V)
            edge_values()[threadIdx.x] = element(edge, 0, p.op.signed_input);
        __syncthreads();
        bool shared = RING && p.parts.divisor > 1;
        each_column([&](int column, bool exists) {
            Moments m = merge_entries(column, exists, part);
            if (!exists || member() != 0)
                return;
            if (shared)
                exchange.post(part, column, m);
            else
                conclude(column, m, part);
        });
        if (shared) /* or the lanes that posted would poll apart from the rest, after them */
            __syncwarp();
        if (shared && p.relay)
            relay(part);
        else if (shared)
            each_column([&](int column, bool exists) {
                Moments m = merge_parts(column, exists);
                if (exists && member() == 0)
                    conclude(column, m, part);
            });
        __syncthreads();
        read_results();
    }

    __device__ __forceinline__ Affine affine(int j) const {
        return own_results[j];
    }

    __device__ __forceinline__ unsigned padding() const {
        return padded;
    }

    __device__ __forceinline__ void write_edges(uint32_t part) const {
        Edges e = edges();
        if (!FULL || part != 0 || (int)threadIdx.x >= e.head + e.tail)
            return;
        int column = edge_column(e, threadIdx.x);
        write_element<In, Out, FULL>(p.op, sheet_start() + e.position(p, threadIdx.x), edge,
                                     results()[column], column >= real);
    }

  private:
    static constexpr int FEW =
        V == 4 ? 4 : 8; /* a member has V entries, or a multiple, as a rule */

    /* Shared memory: the entries, one result a column, the edges. The planner sizes it. */
    static __device__ __forceinline__ float2 &entry(uint32_t i) {
        /* By element and then thread, with an odd pitch: few bank conflicts either way. */
        return reinterpret_cast<float2 *>(shared_memory())[i % V * (blockDim.x + 1) + i / V];
    }

    static __device__ __forceinline__ Affine *results() {
        auto *after = reinterpret_cast<Affine *>(shared_memory()) + V * (blockDim.x + 1);
        return static_cast<Affine *>(__builtin_assume_aligned(after, V > 1 ? 16 : 8));
    }

    __device__ __forceinline__ float *edge_values() const {
        return reinterpret_cast<float *>(results() + width());
    }

    static __device__ __forceinline__ int first_column(const slab_parameters &p, uint32_t slab) {
        return fast_remainder(slab, p.slabs_per_sheet) * p.width.divisor;
    }

    __device__ __forceinline__ int width() const {
        return p.width.divisor;
    }

    __device__ __forceinline__ uint32_t sheet() const {
        return fast_quotient(slab, p.slabs_per_sheet);
    }

    __device__ __forceinline__ int64_t sheet_start() const {
        return sheet() * p.sheet_elements;
    }

    __device__ __forceinline__ Edges edges() const {
        return edges_of < FULL ? V : 1 > (p, sheet_start());
    }

    __device__ __forceinline__ int64_t first_channel() const {
        return (int64_t)fast_remainder(sheet(), p.sheets_per_sample) * p.block_channels +
               first_column(p, slab);
    }

    /* The columns that hold a channel; the rest are padding, or lie beyond the sheet. */
    __device__ __forceinline__ int real_columns() const {
        int in_sheet = min((int)p.block_channels - first_column(p, slab), width());
        int64_t in_tensor = p.channels - first_channel();
        return FULL && in_tensor < in_sheet ? (int)in_tensor : in_sheet;
    }

    __device__ __forceinline__ int edge_column(Edges e, int index) const {
        /* The tail ends with the sheet's last column. */
        int from_end = e.head + e.tail - 1 - index;
        return index < e.head ? fast_remainder(index, p.width)
                              : width() - 1 - fast_remainder(from_end, p.width);
    }

    /* A warp's low lane bits choose a column and its high ones a member of that column's group. */
    __device__ __forceinline__ int columns_per_warp() const {
        return 32 >> p.group_shift;
    }

    __device__ __forceinline__ int member() const {
        return threadIdx.x % 32 >> (5 - p.group_shift);
    }

    __device__ __forceinline__ int merged_column() const {
        return threadIdx.x / 32 * columns_per_warp() + (threadIdx.x & (columns_per_warp() - 1));
    }

    __device__ __forceinline__ int concluded_column() const {
        return p.relay ? threadIdx.x : merged_column();
    }

    /* Whole warps call `f`, so that it may shuffle. */
    template <class F> __device__ __forceinline__ void each_column(F f) const {
        int in_warp = threadIdx.x & (columns_per_warp() - 1);
#pragma unroll 1
        for (int c = merged_column(); c - in_warp < width(); c += blockDim.x >> p.group_shift) {
            f(c, c < width());
            if (!FULL)
                break;
        }
    }

    /* The head shifts a flat slab's columns against its entries. */
    __device__ __forceinline__ uint32_t first_entry(int column) const {
        if (!FULL || !p.ragged)
            return column;
        return fast_remainder(column + V * width() - edges().head, p.width);
    }

    /* How many of the team's entries for this column have steps + 1 values. */
    __device__ __forceinline__ uint32_t long_entries(int column) const {
        if (!FULL || !p.flat)
            return p.long_rows;
        return fast_quotient(edges().long_rows * V + width() - 1 - first_entry(column), p.width);
    }

    __device__ __forceinline__ Moments merge_entries(int column, bool exists, uint32_t part) const {
        int longer = (int)long_entries(column) - (int)part * p.entries;
        int group = 1 << p.group_shift;
        uint32_t first = first_entry(column);
        Moments m = {};
        float steps = (float)p.steps;
#pragma unroll 1
        for (int from = member(); from < (exists ? p.entries : 0); from += FEW * group)
            m = merge(m, merge_few<FEW>([&](int i) {
                          int k = from + i * group;
                          if (FULL && i > 0 && k >= p.entries)
                              return Moments{};
                          /* Whole vectors apart, entries lie a fixed distance apart too. */
                          float2 e = FULL ? entry(first + k * width())
                                          : (&entry(first))[k * p.lanes.divisor];
                          return Moments{k < longer ? steps + 1 : steps, e.x, e.y};
                      }));
        return warp_merge(m, columns_per_warp(), 32);
    }

    template <int BATCH>
    __device__ __forceinline__ Moments gather(int column, int first, int step, int end) const {
        uint32_t longer = long_entries(column);
        return exchange.gather<BATCH>(column, first, step, end, [&](uint32_t part) {
            return part_count(p.steps, p.entries, longer, part);
        });
    }

    /* In a large team, each column is merged by one warp of one block, for all to read. */
    __device__ __forceinline__ void relay(uint32_t part) const {
        int parts = p.parts.divisor;
#pragma unroll 1
        for (int c = part + threadIdx.x / 32 * parts; c < width(); c += blockDim.x / 32 * parts) {
            Moments m = warp_merge(gather<5>(c, threadIdx.x % 32, 32, parts));
            if (threadIdx.x % 32 == 0)
                exchange.post(parts, c, m);
        }
        __syncwarp();
        /* Few warps read, since L2 serves the requests for one line one at a time. */
#pragma unroll 1
        for (int c = threadIdx.x; c < width(); c += blockDim.x) {
            float count =
                fmaf((float)p.steps * (float)p.entries, (float)parts, (float)long_entries(c));
            conclude(c, exchange.gather<1>(c, parts, 1, parts + 1, [&](uint32_t) { return count; }),
                     part);
        }
    }

    __device__ __forceinline__ Moments merge_parts(int column, bool exists) const {
        int parts = p.parts.divisor, group = 1 << p.group_shift;
        int end = exists ? parts : 0;
        Moments m = parts <= 2 * group ? gather<2>(column, member(), group, end)
                                       : gather<9>(column, member(), group, end);
        return warp_merge(m, columns_per_warp(), min(32, parts * columns_per_warp()));
    }

    __device__ __forceinline__ void conclude(int column, Moments m, uint32_t part) const {
        Affine result = {};
        if (column < real) {
            Edges e = edges();
#pragma unroll 1
            for (int i = 0; i < e.head + e.tail; i++)
                if (edge_column(e, i) == column)
                    m = merge(m, {1, edge_values()[i], 0});
            int64_t c = first_channel() + column;
            bool save = part == 0 && (p.op.mean || p.op.rstd);
            int64_t instance =
                save ? fast_quotient(sheet(), p.sheets_per_sample) * p.channels + c : 0;
            Affine own = !FULL || column == concluded_column() ? channel : channel_affine(p.op, c);
            result = normalizer(p.op, m, prescaled<Out, FULL>(p.op, own), save, instance);
        }
        results()[column] = result;
    }

    __device__ __forceinline__ void read_results() {
        int column = FULL ? fast_remainder(threadIdx.x * V + edges().head, p.width)
                          : fast_remainder(threadIdx.x, p.lanes) * V;
        bool irregular = FULL && (p.flat || real < width());
        if (irregular) {
#pragma unroll
            for (int j = 0; j < V; j++) {
                own_results[j] = results()[column];
                padded |= (unsigned)(column >= real) << j;
                column = column + 1 < width() ? column + 1 : 0;
            }
        } else {
#pragma unroll
            for (int j = 0; j < V; j++)
                own_results[j] = results()[column + j];
        }
    }

    const slab_parameters &p;
    uint32_t slab;
    int real;
    Affine channel = {};
    Packed<In, 1> edge = {};
    Sums<In, V, V> sums;
    float folded = 0; /* values in each of this thread's entries */
    Exchange exchange = {};
    Affine own_results[V] = {};
    unsigned padded = 0;
};
