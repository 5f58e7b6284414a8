/* A case with its inputs, its reference and room for an output, and a naive second opinion. */
#ifndef SUPPORT_HOST_CASE_H
#define SUPPORT_HOST_CASE_H

#include "check/judge.h"
#include "config/config.h"

struct host_case {
    struct config config;
    struct inputs inputs;
    struct reference reference;
    void *y; /* zeros at first */
};

/* From the config's first case. In its text, ' stands for ". */
struct host_case *host_case_open(const char *format, ...) __attribute__((format(printf, 1, 2)));
void host_case_close(struct host_case *h);

int64_t host_case_offset(const struct host_case *h, int64_t n, int64_t c, int64_t s);

/* In real units. */
double host_case_x(const struct host_case *h, int64_t n, int64_t c, int64_t s);
void host_case_set_y(struct host_case *h, int64_t n, int64_t c, int64_t s, double value);

/* Fills y one element at a time, in long double and with libm, sharing no code with the reference.
 */
void host_case_solve(struct host_case *h);

/* As one of the project's providers, at the default tolerance. */
struct verdict host_case_judge(const struct host_case *h);

/* Writes a 1 x `channels` x (count / channels) array. */
void write_npy(const char *path, enum npy_type type, int channels, const double *values, int count);

#endif
