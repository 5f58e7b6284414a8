/* One value of one key, read and checked once however many cases it goes into. */
#ifndef CONFIG_VALUE_H
#define CONFIG_VALUE_H

#include "base/hash.h"
#include "config/keys.h"
#include "config/pool.h"
#include "tensor/npy.h"

struct shape {
    int rank;
    int64_t extents[CASE_MAX_RANK]; /* N, C, D, H, W */
};

/* What a config needs to know of a .npy file. */
struct tensor_file {
    const char *path;
    struct npy_array header; /* closed: only the type and the dimensions hold */
    uint64_t hash;           /* of its values, whatever their type or order in the file */
    double least;            /* of its values; NaN if one is */
};

struct value {
    union { /* begins with the bytes of the key's field */
        int64_t whole;
        uint64_t seed;
        double real;
        float single;
        bool truth;
        int word;
        const char *text;
        innorm_post_op steps[INNORM_MAX_POST_OPS];
        struct shape shape;
        struct case_tolerance tolerance;
    } as;
    /* Of the key's tensor and, for post-ops, of those after it. NULL where it has no file. */
    const struct tensor_file *files[INNORM_MAX_POST_OPS];
    bool given; /* false for null */
};

struct value_reader {
    struct pool **pool;
    const char *folder; /* what relative paths start from: "", or text that ends in '/' */
};

bool value_read(const struct key *key, const cJSON *json, const struct value_reader *reader,
                struct value *value, struct error *err);

/* False unless there are 3 to 5 dimensions. */
bool shape_from_dims(struct shape *shape, int rank, const int64_t *dims);

#endif
