/* The table of case keys, which drives reading, defaults, ids, writing and help. */
#ifndef CONFIG_KEYS_H
#define CONFIG_KEYS_H

#include "base/error.h"
#include "config/case.h"
#include "tensor/dtype.h"

/* In the order of an id's parts. In an expansion, later keys vary faster. */
enum key_index {
    KEY_NAME,
    KEY_SHAPE,
    KEY_N,
    KEY_C,
    KEY_D,
    KEY_H,
    KEY_W,
    KEY_DTYPE,
    KEY_FORMAT,
    KEY_OUTPUT_DTYPE,
    KEY_PASS,
    KEY_GROUPS,
    KEY_EPSILON,
    KEY_AFFINE,
    KEY_PRE_BIAS,
    KEY_PRE_BIAS_MEAN,
    KEY_STATS,
    KEY_RESIDUAL,
    KEY_ACTIVATION,
    KEY_ALPHA,
    KEY_MIN,
    KEY_MAX,
    KEY_POST_OPS,
    KEY_IN_PLACE,
    KEY_OFFSET,
    KEY_SAVE_STATS,
    KEY_INPUT_SCALE,
    KEY_OUTPUT_SCALE,
    KEY_KIND,
    KEY_MEAN,
    KEY_STD,
    KEY_DY_MEAN,
    KEY_SEED,
    KEY_X,
    KEY_SCALE,
    KEY_BIAS,
    KEY_GIVEN_MEAN,
    KEY_GIVEN_VARIANCE,
    KEY_DY,
    KEY_EXPECTED,
    KEY_EXPECTED_DSCALE,
    KEY_EXPECTED_DBIAS,
    KEY_EXPECTED_TOLERANCE,
    KEY_TOLERANCE,
    KEY_THRESHOLD,
    KEY_COUNT,
    KEY_TOTAL
};

/* The keys from KEY_KIND on that a file nests in "data". */
#define DATA_PREFIX "data."
enum { DATA_KEYS = KEY_STD - KEY_KIND + 1 };

#define CASE_MAX_ELEMENTS 0x1p40

enum key_type {
    TYPE_WHOLE,     /* int64_t */
    TYPE_SEED,      /* uint64_t */
    TYPE_DOUBLE,    /* double */
    TYPE_FLOAT,     /* float */
    TYPE_BOOL,      /* bool */
    TYPE_WORD,      /* an enum */
    TYPE_SWITCH,    /* an enum whose first two words are false and true */
    TYPE_STEPS,     /* the post-ops; their operands' files begin at `tensor` */
    TYPE_TEXT,      /* const char * */
    TYPE_PATH,      /* const char * */
    TYPE_OPTIONAL,  /* bool: whether the case has a tensor; or the path of that tensor's file */
    TYPE_SHAPE,     /* no field of its own */
    TYPE_TOLERANCE, /* struct case_tolerance */
};

struct key { /* NOLINT(clang-analyzer-optin.performance.Padding): in the order of a row */
    const char *name;
    enum key_type type;
    size_t offset, size;      /* of its field in struct bench_case */
    const char *fallback;     /* the default, as --set would give it; NULL if there is none */
    double min, max;          /* of a number */
    const struct word *words; /* of a TYPE_WORD or a TYPE_SWITCH */
    enum tensor tensor;       /* of a TYPE_PATH or a TYPE_OPTIONAL */
    const char *expected;     /* what is allowed, where the type or the words do not say it */
    bool in_shape;            /* --shape, --dtype or --format gives it, and the start of an id */
    const char *tag;          /* comes before the value in an id; NULL keeps the key out of ids */
    bool (*in_use)(const struct bench_case *c); /* NULL for always */
    bool label;                                 /* it has no bearing on how the case runs */
    const char *alias;                          /* accepted in place of its name */
    const char *synonym;                        /* not accepted, but points to this key */
    const char *help;
};

extern const struct key keys[KEY_TOTAL];

/* Letter case aside, with '-' and ' ' standing for '_'. */
bool same_word(const char *a, const char *b);

/* The key called `name`, or NULL. */
const struct key *key_find(const char *name);

/* Fails with the nearest of the case keys and `others`, which ends with NULL. */
bool key_unknown(const char *name, const char *const *others, struct error *err);

static inline bool key_in_data(const struct key *key) {
    return strncmp(key->name, DATA_PREFIX, strlen(DATA_PREFIX)) == 0;
}

static inline bool key_in_use(const struct key *key, const struct bench_case *c) {
    return !key->in_use || key->in_use(c);
}

static inline const void *key_field(const struct key *key, const struct bench_case *c) {
    return (const char *)c + key->offset;
}

static inline void key_set(const struct key *key, struct bench_case *c, const void *value) {
    memcpy((char *)c + key->offset, value, key->size);
}

/* What the key allows, in words; it may use `buffer`. */
enum { KEY_EXPECTED_SIZE = 128 };
const char *key_expected(const struct key *key, char buffer[KEY_EXPECTED_SIZE]);

#endif
