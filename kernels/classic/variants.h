/* The variants: name, reduction, whether it runs by default, and a line for `list`. A new one is a
 * reduce_*.cuh file, which the build finds by itself, and a line here. */
#ifndef CLASSIC_VARIANTS_H
#define CLASSIC_VARIANTS_H

/* clang-format off */
#define CLASSIC_VARIANTS(X)                                                                        \
    X(16x2,     Reduce16x2,     true,  "16 lanes x 2 pixels a warp, through shared memory")        \
    X(8x4,      Reduce8x4,      true,  "8 lanes x 4 pixels a warp, with shuffles")                 \
    X(tree16,   ReduceTree<16>, false, "a shared-memory tree at 16 lanes")                         \
    X(tree8,    ReduceTree<8>,  false, "a shared-memory tree at 8 lanes")                          \
    X(scatter8, ReduceScatter8, false, "8 lanes, each left with one column by three shuffles")
/* clang-format on */

/* For an array of the names. */
#define CLASSIC_NAME(variant, ...) #variant,

#endif
