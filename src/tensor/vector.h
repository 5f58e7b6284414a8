/* Helpers for element loops that the compiler is to vectorize. */
#ifndef TENSOR_VECTOR_H
#define TENSOR_VECTOR_H

#include <math.h>
#include <stdint.h>
#include <string.h>

/* Compiles a function once for each instruction set, and picks one when the program loads. The
 * thread sanitizer is not yet running then. */
#if defined(__x86_64__) && defined(__GLIBC__) && __GNUC__ >= 12 && !defined(__SANITIZE_THREAD__)
#define VECTORIZED __attribute__((target_clones("default", "arch=x86-64-v3", "arch=x86-64-v4")))
#else
#define VECTORIZED
#endif

/* For what a VECTORIZED function calls: a call left in a loop would keep it scalar. */
#define INLINED static inline __attribute__((always_inline))

INLINED int64_t bits_of(double value) {
    int64_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

INLINED double double_of(int64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

INLINED uint32_t float_bits(float value) {
    uint32_t bits;
    memcpy(&bits, &value, sizeof bits);
    return bits;
}

INLINED float float_of(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

/* 2^floor(log2 |value|) */
INLINED double power_of_two_in(double value) {
    return double_of(bits_of(value) & 0x7ff0000000000000);
}

/* Unlike fmax() and fmin(), one instruction. A NaN `value` stays NaN. */
INLINED double at_least(double value, double low) {
    return value < low ? low : value;
}

INLINED double at_most(double value, double high) {
    return value > high ? high : value;
}

/* e^x to twelve digits, as 2^k times a Taylor series: a call to exp() would not vectorize. Beyond
 * +-700 it stops changing, which no sigmoid can show in fp32. */
INLINED double exponential(double x) {
    const double rounder = 0x1.8p52; /* adding it leaves the nearest integer in the low bits */
    double held = at_most(at_least(x, -700), 700);
    double shifted = held * M_LOG2E + rounder;
    double t = held - (shifted - rounder) * M_LN2, t2 = t * t;
    double even =
        1 +
        t2 * (1. / 2 + t2 * (1. / 24 + t2 * (1. / 720 + t2 * (1. / 40320 + t2 * (1. / 3628800)))));
    double odd = 1 + t2 * (1. / 6 + t2 * (1. / 120 + t2 * (1. / 5040 + t2 * (1. / 362880))));
    return (even + t * odd) * double_of(((bits_of(shifted) + 1023) & 0x7ff) << 52);
}

#endif
