/* The variants. A new one is a reduce_*.cuh file, included here, and a line in the table. */
#pragma once

#include "classic/compiled.h"
#include "classic/kernel.cuh"
#include "classic/reduce_16x2.cuh"
#include "classic/reduce_8x4.cuh"
#include "classic/reduce_tree.cuh"

namespace classic {

template <class In, class Out, class Reduce> classic_variant variant(const char *name) {
    return {name,
            Reduce::LANES,
            BATCH_STEPS<In>,
            sizeof(Scratch<Reduce::LANES>),
            reinterpret_cast<const void *>(instance_norm<In, Out, Reduce, false>),
            reinterpret_cast<const void *>(instance_norm<In, Out, Reduce, true>)};
}

template <class In, class Out> const classic_variant *variants() {
    static const classic_variant table[] = {
        variant<In, Out, Reduce16x2>("16x2"),
        variant<In, Out, Reduce8x4>("8x4"),
        variant<In, Out, ReduceTree<16>>("tree16"),
        variant<In, Out, ReduceTree<8>>("tree8"),
        {},
    };
    return table;
}

} // namespace classic
