#include "check/dump.h"

#include "config/case.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

struct folder {
    const struct reference *reference;
    const char *directory;
    char path[PATH_MAX]; /* of the file being written */
};

static bool choose_file(struct folder *folder, const char *name, const char *extension,
                        struct error *err) {
    int length = snprintf(folder->path, sizeof folder->path, "%s/%s/%s%s", folder->directory,
                          folder->reference->inputs->of->id, name, extension);
    return (size_t)length < sizeof folder->path ||
           FAIL(err, "cannot dump into %s: the path is too long", folder->directory);
}

static bool make_folders(struct folder *folder, struct error *err) {
    if (!choose_file(folder, "", "", err))
        return false;
    for (char *slash = folder->path; (slash = strchr(slash + 1, '/')); *slash = '/') {
        *slash = '\0';
        if (mkdir(folder->path, 0777) != 0 && errno != EEXIST)
            return FAIL(err, "cannot make the folder %s: %s", folder->path, strerror(errno));
    }
    return true;
}

/* Writes `stored`, with 8-bit values as their steps, or the reference if that is NULL. */
static bool write_tensor(struct folder *folder, const char *name, struct source *stored,
                         struct error *err) {
    const struct bench_case *c = folder->reference->inputs->of;
    int64_t dims[CASE_MAX_RANK];
    int rank = case_dims(c, dims);
    struct npy_writer writer;
    if (!choose_file(folder, name, ".npy", err) ||
        !npy_create(&writer, folder->path, stored ? dtypes[stored->dtype].npy : NPY_FLOAT64, rank,
                    dims, err))
        return false;
    if (stored)
        stored->scale = 1;
    struct layout layout = layout_logical(&c->problem);
    struct expectation e;
    for (int64_t i = 0; i < layout.strips; i++) {
        struct patch strip = layout_strip(&layout, i);
        expectation_start(&e, folder->reference, &strip);
        for (struct patch tile = {0}; next_tile(&strip, &tile);) {
            if (stored)
                source_read(stored, &tile, e.value);
            else
                expect_tile(&e, &tile);
            npy_append(&writer, e.value, tile.count);
        }
    }
    return npy_finish(&writer, err);
}

static bool write_input(struct folder *folder, enum tensor tensor, struct error *err) {
    const struct inputs *inputs = folder->reference->inputs;
    struct tensor_form form = tensor_form(inputs->of, tensor);
    struct source source = folder->reference->sources[tensor];
    if (form.large)
        return write_tensor(folder, tensor_file_name(tensor), &source, err);
    int64_t dims[CASE_MAX_RANK];
    int rank = tensor_dims(inputs->of, tensor, dims);
    struct npy_writer writer;
    if (!choose_file(folder, tensor_file_name(tensor), ".npy", err) ||
        !npy_create(&writer, folder->path, NPY_FLOAT32, rank, dims, err))
        return false;
    for (int64_t i = 0; i < form.count; i++)
        npy_append(&writer, &(double){((const float *)inputs->tensor[tensor])[i]}, 1);
    return npy_finish(&writer, err);
}

/* The case with the dumped files as its data, and its scales as they were fitted. */
static char *replay_text(const struct inputs *inputs) {
    struct bench_case replay = *inputs->of;
    replay.problem = inputs->problem;
    replay.input_scale_given = innorm_is_8bit(replay.problem.dtype);
    replay.output_scale_given = innorm_is_8bit(replay.problem.output_dtype);
    char names[TENSOR_COUNT][NAME_MAX];
    FOR_EACH_TENSOR (t) {
        snprintf(names[t], sizeof names[t], "%s.npy", tensor_file_name(t));
        replay.files.tensor[t] = inputs->tensor[t] ? names[t] : NULL;
    }
    cJSON *json = case_to_json(&replay);
    char *text = cJSON_Print(json);
    cJSON_Delete(json);
    return text;
}

static bool write_replay(struct folder *folder, struct error *err) {
    if (!choose_file(folder, "case", ".json", err))
        return false;
    char *text = replay_text(folder->reference->inputs);
    FILE *file = text ? fopen(folder->path, "w") : NULL;
    bool ok = file && fprintf(file, "%s\n", text) > 0;
    ok = file && fclose(file) == 0 && ok;
    if (!ok)
        error_set(err, "cannot write %s: %s", folder->path, strerror(errno));
    free(text);
    return ok;
}

bool dump_case(const struct reference *reference, const char *directory, struct error *err) {
    const struct inputs *inputs = reference->inputs;
    struct folder folder = {.reference = reference, .directory = directory};
    bool ok = make_folders(&folder, err);
    FOR_EACH_TENSOR (t)
        ok = ok && (!inputs->tensor[t] || write_input(&folder, t, err));
    return ok && write_tensor(&folder, "reference", NULL, err) && write_replay(&folder, err);
}

bool dump_output(const struct reference *reference, const char *directory, const char *provider,
                 const void *y, struct error *err) {
    struct folder folder = {.reference = reference, .directory = directory};
    struct source source = source_output(&reference->inputs->problem, y);
    char name[NAME_MAX - 4]; /* leaves room for the extension */
    snprintf(name, sizeof name, "%s", provider);
    for (char *at = name; *at; at++)
        if (*at == '/' || iscntrl((unsigned char)*at))
            *at = '_';
    FOR_EACH_TENSOR (t)
        if (reference->inputs->tensor[t] && strcasecmp(name, tensor_file_name(t)) == 0)
            snprintf(name, sizeof name, "%s_", provider);
    return write_tensor(&folder, name, &source, err);
}
