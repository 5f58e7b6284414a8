/* Compiles every variant for one pair of dtypes. mk/classic.mk includes the reductions. */
#pragma once

#include "classic/compiled.h"
#include "classic/few.cuh"
#include "classic/gathered.cuh"
#include "classic/kernel.cuh"
#include "classic/variants.h"

namespace classic {

template <class In, class Out, class Reduce> classic_variant variant(const char *name) {
    return {name,
            Reduce::LANES,
            BATCH_STEPS<In>,
            sizeof(Scratch<Reduce::LANES>),
            reinterpret_cast<const void *>(instance_norm<In, Out, Reduce, false>),
            reinterpret_cast<const void *>(instance_norm<In, Out, Reduce, true>),
            reinterpret_cast<const void *>(gathered_norm<In, Out, Reduce>),
            reinterpret_cast<const void *>(few_values<In, Out>)};
}

template <class In, class Out> const classic_variant *variants() {
#define ROW(name, Reduce, ...) variant<In, Out, Reduce>(#name),
    static const classic_variant table[] = {CLASSIC_VARIANTS(ROW){}};
#undef ROW
    return table;
}

} // namespace classic
