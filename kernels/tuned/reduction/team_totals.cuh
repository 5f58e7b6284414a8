/* The rounds of summing a slab that lies in registers, for `width` totals: its columns', or its
 * groups'. Each total has a few lanes of the block, its members. They add up the block's entries,
 * and in a team pass that to the other blocks and add up what those pass to them. */
#pragma once

#include "tuned/addressing/walk.cuh"
#include "tuned/reduction/inbox.cuh"
#include "tuned/reduction/relay.cuh"
#include "tuned/reduction/totals.cuh"

template <class In, bool MAY_RELAY> class TeamTotals {
    using Total = Totals<In>;

  public:
    __device__ __forceinline__ TeamTotals(const slab_parameters &parameters, Turn own_turn,
                                          int count)
        : p(parameters), turn(own_turn), members{p.lanes_shift}, width(count) {}

    __device__ __forceinline__ Total *entries() const {
        return reinterpret_cast<Total *>(shared_memory() + p.entries_offset);
    }

    __device__ __forceinline__ int own_column() const {
        return members.first_column();
    }

    /* The whole block calls prepare() once and lay_out() in each round. Members call add(column)
     * for the block's total. One then calls conclude(column, the team's), which returns whether its
     * pivot was poor. A barrier follows. */
    template <class Prepare, class LayOut, class Add, class Conclude>
    __device__ __forceinline__ void run(Prepare prepare, LayOut lay_out, Add add,
                                        Conclude conclude) {
        /* Lanes past the last column go along with it, for the sake of the shuffles. */
        const int column = min(own_column(), width - 1);
        const bool exists = own_column() == column;
        if (p.clustered)
            Inbox{p}.open();
        if (threadIdx.x == 0)
            *zero() = {};
        Exchange exchange = open_board();
        prepare();
#pragma unroll 1
        for (;; exchange = open_board()) {
            lay_out();
            if (p.clustered && turn.round == 0)
                cluster_wait();
            __syncthreads();
            bool poor = false;
            if (relays() || members.warp_has_columns(width)) {
                Total totals = members.warp_has_columns(width) ? add(column) : Total{};
                if (p.clustered)
                    totals = add_cluster(column, exists, totals);
                else if (p.boards)
                    totals = add_board(exchange, column, exists, totals);
                if (exists && members.own() == 0)
                    poor = conclude(column, totals);
            }
            /* Every block of the team has the same totals, and so decides alike. */
            if (!__syncthreads_or(poor) || !PIVOTED<In> || turn.round++ > 0)
                break;
        }
    }

    /* The members share out *term(0) to *term(count - 1), and each gets the sum. */
    template <int AT_ONCE, class Term>
    __device__ __forceinline__ Total add_up(int count, Term term) const {
        Total totals = {};
#pragma unroll 1
        for (int k = members.own(); k < count;) {
            Total few[AT_ONCE];
#pragma unroll
            for (int i = 0; i < AT_ONCE; i++, k += members.count()) {
                const Total *at = term(k);
                few[i] = *(i == 0 || k < count ? at : zero());
            }
            totals += sum_of(few);
        }
        return members.sum(totals);
    }

  private:
    __device__ __forceinline__ bool relays() const {
        return MAY_RELAY && p.relayed;
    }

    __device__ __forceinline__ Exchange open_board() const {
        if (relays())
            return Exchange::answered(p.boards, turn.team, gridDim.y, width);
        return p.boards ? Exchange(p.boards, turn.team, turn.round, turn.part, gridDim.y, width)
                        : Exchange();
    }

    __device__ __forceinline__ Total add_cluster(int column, bool exists, Total own) const {
        const Inbox inbox(p);
#pragma unroll 2
        for (uint32_t block = members.own(); exists && block < gridDim.y; block += members.count())
            inbox.send(turn.round, block, turn.part * width + column, own);
        const Total *of_parts = inbox.wait<Total>(turn.round) + column;
        return add_up<4>(gridDim.y, [&](int part) { return of_parts + part * width; });
    }

    __device__ __forceinline__ Total add_board(const Exchange &exchange, int column, bool exists,
                                               Total own) const {
        const bool leads = exists && members.own() == 0;
        if (leads)
            exchange.post(turn.part, column, own.word());
        if (relays()) {
            relay(p, exchange, turn.part, [&](int relayed, Members by, int end) {
                return by.sum(gather<RELAY_BATCH>(exchange, relayed, by, end)).word();
            });
            return Total::of_word(leads ? exchange.await_answer(turn.part, column) : 0);
        }
        __syncwarp();
        return members.sum((int)gridDim.y <= 3 * members.count()
                               ? gather<3>(exchange, column, members, gridDim.y)
                               : gather<9>(exchange, column, members, gridDim.y));
    }

    /* One member's share of the rows below `end`, with BATCH loads in flight. */
    template <int BATCH>
    static __device__ __forceinline__ Total gather(const Exchange &exchange, int column, Members by,
                                                   uint32_t end) {
        return gather_totals<Total, BATCH>(exchange, column, by.own(), by.count(), end);
    }

    __device__ __forceinline__ Total *zero() const {
        return entries() - 1;
    }

    const slab_parameters &p;
    Turn turn; /* its round is 1 for the second summing */
    Members members;
    int width;
};
