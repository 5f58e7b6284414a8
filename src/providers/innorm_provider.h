/* A provider is one way to compute instance norm: a table of functions that innorm-bench checks and
 * times. For each case it calls `candidates`, and for each candidate `prepare`, then `run` many
 * times, then `release`, all from one thread. Several candidates may be prepared at once. A
 * provider never checks or times itself.
 *
 * A plugin is a shared library that exports such tables with INNORM_PLUGIN. It links nothing.
 *
 * Within one INNORM_PLUGIN_VERSION, a struct only gains fields, past its old end, and zero in a new
 * field means what its absence did. The tool reads no more of a table than its `size`, and ignores
 * what it does not know. A plugin that uses a later field of a struct that the tool made, and is to
 * run under an older tool, first checks that struct's `size`. */
#ifndef INNORM_PROVIDER_H
#define INNORM_PROVIDER_H

#include "innorm.h"

#include <stdbool.h>

#ifdef __cplusplus
extern "C" {
#endif

#define INNORM_PLUGIN_VERSION 1

struct innorm_provider;

/* What to prepare for. All that it points to lasts until `release`. */
struct innorm_job {
    size_t size;
    const struct innorm_provider *provider;
    const innorm_problem *problem;
    /* On the device and already filled, with no workspace yet. Each `run` gets these tensors, or
     * ones that lie elsewhere with the same alignment. Only scale, bias and the operands of C
     * values are sure to keep their values. */
    const innorm_tensors *tensors;
    void *stream;          /* the cudaStream_t of every call; NULL on the CPU */
    int threads;           /* to use on the CPU */
    const char *options;   /* the text after the colon of "name:options", or NULL */
    const char *candidate; /* one of the names offered, or NULL if none was */
    const char *keys;      /* the case's config keys as a JSON object, with `shape` as a list */
};

/* What `prepare` fills in. It starts as all zeros but for `size`. */
struct innorm_setup {
    size_t size;
    void *state;
    /* The tool allocates this, aligned to 256, zeroes it once and passes it in the tensors. */
    size_t workspace_size;
    /* Set if the normalized value is stored, as `stored_dtype`, before a separate pass finishes
     * it; with groups, perhaps even before it is scaled. In the backward pass, set it if dy * slope
     * is. The check then allows for that rounding. */
    bool stores_intermediate;
    innorm_dtype stored_dtype;
};

/* The tool copies `text`. */
typedef void innorm_offer(const char *text, void *context);

/* What a provider is to a run's summary. */
typedef enum innorm_role {
    INNORM_ROLE_NONE,
    INNORM_ROLE_LEAD,    /* it is set against the best peer, unless a plugin has a time */
    INNORM_ROLE_RIVAL,   /* a variant; the first two rivals are also set against each other */
    INNORM_ROLE_VARIANT, /* one of those that a report maps the winner of */
    INNORM_ROLE_VENDOR,  /* speed-ups are over the fastest of these */
    INNORM_ROLE_BASELINE /* a vendor's, with whose output the others' are compared */
} innorm_role;

/* Bits of a table's `understands`. innorm.h describes what each allows. */
#define INNORM_UNDERSTANDS_GROUPS 0x01U
#define INNORM_UNDERSTANDS_LONE_WEIGHT 0x02U /* a scale without a bias, or the reverse */
#define INNORM_UNDERSTANDS_SAMPLE_WEIGHTS 0x04U
#define INNORM_UNDERSTANDS_PRE_BIAS 0x08U
#define INNORM_UNDERSTANDS_GIVEN_STATISTICS 0x10U
#define INNORM_UNDERSTANDS_POST_OPS 0x20U
#define INNORM_UNDERSTANDS_FAMILY 0x3fU /* all of those */
#define INNORM_UNDERSTANDS_BACKWARD 0x40U

/* Every field after `run` is optional. `why` is never NULL. */
struct innorm_provider { /* NOLINT(clang-analyzer-optin.performance.Padding): it grows at its end */
    size_t size;         /* sizeof(struct innorm_provider) */
    const char *name;    /* up to 40 letters, digits and "_-.+" */
    innorm_device device;

    /* Planning, allocating and compiling belong here. INNORM_UNSUPPORTED or INNORM_INVALID makes
     * the row `unsupported`, INNORM_NO_MEMORY `skipped`, and any other failure `crashed`. */
    innorm_status (*prepare)(const struct innorm_job *job, struct innorm_setup *setup,
                             innorm_message *why);

    /* All that one call needs. On a GPU it only enqueues on `stream`, which may be capturing. On
     * the CPU it returns when the work is done. */
    innorm_status (*run)(void *state, const innorm_tensors *tensors, void *stream,
                         innorm_message *why);

    /* Follows each `prepare` that succeeded. */
    void (*release)(void *state);

    const char *summary; /* one line, for `list` */

    /* One line for the row's `detail`; without it, that is the candidate's name. */
    void (*describe)(const void *state, const innorm_tensors *tensors, char *text, size_t size);

    /* Offers each way to run the job by name; the fastest correct one stands. */
    void (*candidates)(const struct innorm_job *job, innorm_offer *offer, void *context);

    bool peer;          /* somebody else's: its padding is not judged, its bits need not repeat */
    bool opt_in;        /* it runs only where it is named, or under --providers all */
    bool takes_options; /* as in "name:options" */

    /* Whether `options` are spelt rightly. It must not touch the device. */
    bool (*check_options)(const char *options, innorm_message *why);

    /* Offers each text for `options` that `tune` should try on the job. */
    void (*tunings)(const struct innorm_job *job, innorm_offer *offer, void *context);

    /* Why this build cannot run it; then it needs no function, and none is called. */
    const char *unavailable;

    /* Loads what it depends on, and returns NULL or why it cannot; then no other function is
     * called. It may be called often, and a built-in's before a fork, so it starts no thread. */
    const char *(*load)(void);

    /* The library behind it, such as "cudnn", whose version the environment records. */
    const char *library;
    void (*library_version)(char *text, size_t size);

    /* A bit for each addition to the operation that it knows of. It is never called for a case that
     * uses another. */
    uint32_t understands;
    innorm_role role;

    /* For one whose `run` leaves its results in memory of its own: it copies those of the last call
     * on `tensors` to their outputs, on the job's stream and outside any timing. With `replayed`,
     * that call is the one that was captured. To stay cold, keep the results of each y apart. */
    innorm_status (*collect)(void *state, const innorm_tensors *tensors, bool replayed,
                             innorm_message *why);

    bool any_device; /* it runs on both kinds, whatever `device` says */
};

struct innorm_plugin {
    int version;                                    /* INNORM_PLUGIN_VERSION; always first */
    const struct innorm_provider *const *providers; /* ends with NULL */
};

/* The one symbol that the tool looks up. What it returns must last, and be the same each time. */
__attribute__((visibility("default"))) const struct innorm_plugin *innorm_plugin_entry(void);

/* Defines it: INNORM_PLUGIN(&first, &second) */
#define INNORM_PLUGIN(...)                                                                         \
    const struct innorm_plugin *innorm_plugin_entry(void) {                                        \
        static const struct innorm_provider *const innorm_tables[] = {__VA_ARGS__, NULL};          \
        static const struct innorm_plugin innorm_exported = {INNORM_PLUGIN_VERSION,                \
                                                             innorm_tables};                       \
        return &innorm_exported;                                                                   \
    }

#ifdef __cplusplus
}
#endif

#endif
