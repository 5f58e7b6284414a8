/* A block takes some hundreds of cycles to work out its addresses, and memory would idle meanwhile.
 * So the first blocks begin by asking L2 for the head of x. More than that lasts for would hold up
 * their own loads. */
#ifndef INNORM_HEAD_H
#define INNORM_HEAD_H

#include <math.h>
#include <stdint.h>

struct head {
    uint16_t blocks;
    uint16_t vectors; /* of 16 bytes, for each */
};

/* For `blocks` that may each ask for `most_bytes`. */
static inline struct head head_of(int64_t blocks, int64_t most_bytes, int multiprocessors) {
    const double bytes_per_multiprocessor = 12 << 10;
    double bytes = bytes_per_multiprocessor * multiprocessors / (double)blocks;
    uint16_t vectors = (uint16_t)fmin(fmin(bytes, (double)most_bytes) / 16, UINT16_MAX);
    struct head head = {(uint16_t)(vectors ? blocks : 0), vectors};
    return head;
}

#endif
