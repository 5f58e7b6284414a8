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
static bool write_large(struct folder *folder, enum tensor tensor, const void *stored,
                        struct npy_writer *writer, struct error *err) {
    const innorm_problem *problem = &folder->reference->inputs->problem;
    struct source source =
        (tensor_form(folder->reference->inputs->of, tensor).read ? source_input
                                                                 : source_output)(problem, stored);
    source.scale = 1;
    struct layout layout = layout_logical(problem);
    struct expectation e;
    for (int64_t i = 0; i < layout.strips; i++) {
        struct patch strip = layout_strip(&layout, i);
        expectation_start(&e, folder->reference, tensor, &strip);
        for (struct patch tile = {0}; next_tile(&strip, &tile);) {
            if (stored)
                source_read(&source, &tile, e.value);
            else
                expect_tile(&e, &tile);
            npy_append(writer, e.value, tile.count);
        }
    }
    return npy_finish(writer, err);
}

/* As NAME.npy, or for an output beside the main one as NAME.TENSOR.npy. */
static bool write_tensor(struct folder *folder, const char *name, enum tensor tensor,
                         const void *stored, struct error *err) {
    const struct bench_case *c = folder->reference->inputs->of;
    struct tensor_form form = tensor_form(c, tensor);
    int64_t dims[CASE_MAX_RANK];
    int rank = tensor_dims(c, tensor, dims);
    char ending[32] = ".npy";
    if (form.written && tensor != op_of(c)->output)
        snprintf(ending, sizeof ending, ".%s.npy", tensor_file_name(tensor));
    struct npy_writer writer;
    if (!choose_file(folder, name, ending, err) ||
        !npy_create(&writer, folder->path, stored ? dtypes[form.dtype].npy : NPY_FLOAT64, rank,
                    dims, err))
        return false;
    if (form.large)
        return write_large(folder, tensor, stored, &writer, err);
    for (int64_t i = 0; i < form.count; i++) {
        double value = stored ? ((const float *)stored)[i]
                              : op_of(c)->tensors[tensor].truth(folder->reference, i).value;
        npy_append(&writer, &value, 1);
    }
    return npy_finish(&writer, err);
}

/* The forward pass's saved statistics are left out. */
static bool write_outputs(struct folder *folder, const char *name, const struct output *output,
                          struct error *err) {
    const struct bench_case *c = folder->reference->inputs->of;
    bool ok = true;
    FOR_EACH_TENSOR (t)
        if (tensor_form(c, t).written && t != TENSOR_MEAN && t != TENSOR_RSTD)
            ok = ok && write_tensor(folder, name, t, output->tensor[t], err);
    return ok;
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
        ok = ok && (!inputs->tensor[t] ||
                    write_tensor(&folder, tensor_file_name(t), t, inputs->tensor[t], err));
    return ok && write_outputs(&folder, "reference", &(struct output){0}, err) &&
           write_replay(&folder, err);
}

bool dump_output(const struct reference *reference, const char *directory, const char *provider,
                 const struct output *output, struct error *err) {
    struct folder folder = {.reference = reference, .directory = directory};
    char name[NAME_MAX - 16]; /* leaves room for the extension */
    snprintf(name, sizeof name, "%s", provider);
    for (char *at = name; *at; at++)
        if (*at == '/' || iscntrl((unsigned char)*at))
            *at = '_';
    FOR_EACH_TENSOR (t)
        if (reference->inputs->tensor[t] && strcasecmp(name, tensor_file_name(t)) == 0)
            snprintf(name, sizeof name, "%s_", provider);
    return write_outputs(&folder, name, output, err);
}
