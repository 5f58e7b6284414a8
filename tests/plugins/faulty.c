/* The CPU example with faults. $PLUGIN_FAULT spoils the loading or the table; the option of the
 * provider `faulty` spoils its calls. */
#define innorm_plugin_entry example_entry
#include "plugin_cpu.c" /* NOLINT(bugprone-suspicious-include) */
#undef innorm_plugin_entry

#include <fcntl.h>
#include <fenv.h>
#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static bool is(const char *text, const char *word) {
    return text && strcmp(text, word) == 0;
}

static bool has_fault(const char *fault) {
    return is(getenv("PLUGIN_FAULT"), fault);
}

static void misbehave(const char *how) {
    bool detaches = is(how, "detaches");
    if ((is(how, "forks") || detaches) && fork() == 0) {
        if (!detaches || fork() == 0)
            sleep(20); /* with the worker's pipe open */
        _exit(0);
    }
    if (detaches)
        usleep(100000);
    if (is(how, "crashes") || is(how, "forks") || detaches)
        raise(SIGSEGV);
    if (is(how, "exits"))
        exit(0);
    if (is(how, "hangs"))
        pause();
}

__attribute__((constructor)) static void on_load(void) {
    misbehave(getenv("PLUGIN_FAULT"));
    if (has_fault("crashes-in-worker") && open("surveyed", O_CREAT | O_EXCL | O_WRONLY, 0600) < 0)
        misbehave("crashes");
    if (has_fault("meddles")) {
        puts("hello from a constructor");
        fesetround(FE_UPWARD);
        /* A process that forks after this has no team of threads in the child. */
#pragma omp parallel num_threads(2)
        usleep(1);
    }
}

static struct {
    void *problem;
    innorm_tensors tensors;
} later;

static void *run_later(void *unused) {
    usleep(2000);
    run(later.problem, &later.tensors, NULL, NULL);
    return unused;
}

static innorm_status prepare_job(const struct innorm_job *job, struct innorm_setup *setup,
                                 innorm_message *why) {
    innorm_status status = prepare(job, setup, why);
    setup->state = (void *)job;
    return status;
}

static innorm_status run_job(void *state, const innorm_tensors *t, void *stream,
                             innorm_message *why) {
    const struct innorm_job *job = state;
    pthread_t thread;
    misbehave(job->options);
    if (is(job->options, "straggles")) {
        later.problem = (void *)job->problem;
        later.tensors = *t;
        pthread_create(&thread, NULL, run_later, NULL);
        pthread_detach(thread);
        return INNORM_OK;
    }
    run((void *)job->problem, t, stream, why);
    if (is(job->options, "is wrong") || fegetround() != FE_TONEAREST)
        *(float *)t->y += 0.001F;
    return INNORM_OK;
}

static bool check_options(const char *options, innorm_message *why) {
    misbehave(is(options, "unreadable") ? "crashes" : NULL);
    snprintf(why->text, sizeof why->text, "no such fault");
    return !is(options, "misspelt");
}

static void tunings(const struct innorm_job *job, innorm_offer *offer, void *context) {
    (void)job;
    offer("tile=1", context);
    offer("tile=2", context);
}

static void library_version(char *text, size_t size) {
    snprintf(text, size, "4.5");
}

static struct innorm_provider faulty;

static void describe(const void *state, const innorm_tensors *t, char *text, size_t size) {
    (void)t;
    const struct innorm_job *job = state;
    snprintf(text, size, "%s", job->provider == &faulty ? "its own table" : "another table");
}

static struct innorm_provider faulty = {
    .size = sizeof faulty,
    .name = "faulty",
    .prepare = prepare_job,
    .run = run_job,
    .describe = describe,
    .peer = true,
    .check_options = check_options,
    .tunings = tunings,
    .library = "device",
    .library_version = library_version,
};

/* What lies past its size must not be read. */
static const struct innorm_provider older = {
    .size = offsetof(struct innorm_provider, release),
    .name = "older",
    .prepare = prepare,
    .run = run,
    .release = free,
    .unavailable = "this was read",
};

static const struct {
    struct innorm_provider known;
    const char *unknown;
} newer = {{.size = sizeof newer, .name = "newer", .prepare = prepare, .run = run, .opt_in = true},
           "a later field"};

const struct innorm_plugin *innorm_plugin_entry(void) {
    static const struct innorm_provider *const tables[] = {&faulty, &older, &newer.known, NULL};
    static struct innorm_plugin plugin;
    plugin.version = INNORM_PLUGIN_VERSION + has_fault("version");
    plugin.providers = has_fault("empty") ? &tables[3] : tables;
    if (getenv("PLUGIN_NAME"))
        faulty.name = getenv("PLUGIN_NAME");
    if (has_fault("no-name"))
        faulty.name = NULL;
    if (has_fault("no-run"))
        faulty.run = NULL;
    if (has_fault("no-size"))
        faulty.size = 0;
    return &plugin;
}
