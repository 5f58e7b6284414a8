#include "tensor/npy.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#define MAGIC "\x93NUMPY"
#define NATIVE_ORDER (__BYTE_ORDER__ == __ORDER_BIG_ENDIAN__ ? '>' : '<')
#define BLANKS " \t\r\n"
#define MAX_COUNT ((int64_t)1 << 56) /* so that a size in bytes cannot overflow */

enum { MAGIC_SIZE = 6, HEADER_ALIGNMENT = 64 };

static const struct {
    const char *code;
    size_t bytes;
} types[] = {
    [NPY_FLOAT32] = {"f4", 4}, [NPY_FLOAT16] = {"f2", 2}, [NPY_INT8] = {"i1", 1},
    [NPY_UINT8] = {"u1", 1},   [NPY_FLOAT64] = {"f8", 8}, [NPY_INT32] = {"i4", 4},
    [NPY_INT64] = {"i8", 8},
};

union element {
    unsigned char bytes[8];
    uint16_t f16;
    float f32;
    double f64;
    int8_t i8;
    int32_t i32;
    int64_t i64;
};

/* The text after `'key':` in the header, which is a Python dict; "" if the key is not there. */
static const char *header_value(const char *header, const char *key) {
    const char *at = strstr(header, key);
    if (!at)
        return "";
    at += strlen(key);
    return at + strspn(at, "'\"") + strspn(at + strspn(at, "'\""), BLANKS ":");
}

static bool parse_type(struct npy_array *array, const char *header, struct error *err) {
    char descr[16] = "";
    if (sscanf(header_value(header, "descr"), "%*1['\"]%15[<>|=a-zA-Z0-9]", descr) != 1)
        return FAIL(err, "the header's 'descr' is missing, or is not a plain number type");
    array->swapped = (descr[0] == '<' || descr[0] == '>') && descr[0] != NATIVE_ORDER;
    for (size_t t = 0; t < sizeof types / sizeof *types; t++) {
        if (types[t].code && strcmp(descr + strspn(descr, "<>|="), types[t].code) == 0) {
            array->type = (enum npy_type)t;
            return true;
        }
    }
    return FAIL(err, "holds '%s'; expected float16, float32, float64, int8, uint8, int32 or int64",
                descr);
}

static bool parse_order(struct npy_array *array, const char *header, struct error *err) {
    const char *value = header_value(header, "fortran_order");
    array->fortran_order = strncmp(value, "True", 4) == 0;
    if (!array->fortran_order && strncmp(value, "False", 5) != 0)
        return FAIL(err, "the header's 'fortran_order' is neither True nor False");
    return true;
}

static bool parse_shape(struct npy_array *array, const char *header, struct error *err) {
    const char *at = header_value(header, "shape");
    if (*at++ != '(')
        return FAIL(err, "the header has no 'shape'");
    array->count = 1;
    for (at += strspn(at, BLANKS); *at != ')'; at += strspn(at, BLANKS "L,")) {
        if (*at < '0' || *at > '9')
            return FAIL(err, "the header's 'shape' is not a list of whole numbers");
        if (array->rank == NPY_MAX_RANK)
            return FAIL(err, "has more than %d dimensions", NPY_MAX_RANK);
        char *end;
        int64_t extent = strtoll(at, &end, 10);
        if (__builtin_mul_overflow(array->count, extent, &array->count) || array->count > MAX_COUNT)
            return FAIL(err, "the header's 'shape' is impossibly large");
        array->dims[array->rank++] = extent;
        at = end;
    }
    return true;
}

bool npy_parse(struct npy_array *array, const void *bytes, size_t size, struct error *err) {
    const unsigned char *file = bytes;
    *array = (struct npy_array){0};
    if (size < MAGIC_SIZE + 2 || memcmp(file, MAGIC, MAGIC_SIZE) != 0)
        return FAIL(err, "not a .npy file; write it with numpy.save");
    int version = file[MAGIC_SIZE];
    if (version < 1 || version > 3)
        return FAIL(err, "has .npy version %d; expected 1, 2 or 3", version);

    size_t start = MAGIC_SIZE + 2 + (version == 1 ? 2 : 4);
    size_t length = 0;
    for (size_t i = start; start <= size && i > MAGIC_SIZE + 2; i--)
        length = length << 8 | file[i - 1];
    if (start > size || length > size - start)
        return FAIL(err, "is cut short within its header");

    char *header = strndup((const char *)file + start, length);
    if (!header)
        return FAIL(err, "out of memory");
    bool ok = parse_type(array, header, err) && parse_order(array, header, err) &&
              parse_shape(array, header, err);
    free(header);
    if (!ok)
        return false;

    uint64_t needed = (uint64_t)array->count * types[array->type].bytes;
    size_t held = size - start - length;
    if (held != needed)
        return FAIL(err, "is %s: its header promises %" PRIu64 " bytes of data, and it holds %zu",
                    held < needed ? "cut short" : "too long", needed, held);
    array->data = file + start + length;
    return true;
}

static bool map_file(const char *path, void **mapping, size_t *size, struct error *err) {
    struct stat status;
    if (stat(path, &status) != 0)
        return FAIL(err, "%s", strerror(errno));
    if (!S_ISREG(status.st_mode))
        return FAIL(err, "not a regular file");
    if (status.st_size == 0)
        return FAIL(err, "is empty");
    int file = open(path, O_RDONLY | O_CLOEXEC);
    if (file < 0)
        return FAIL(err, "%s", strerror(errno));
    *size = (size_t)status.st_size;
    *mapping = mmap(NULL, *size, PROT_READ, MAP_PRIVATE, file, 0);
    int cause = errno;
    close(file);
    return *mapping != MAP_FAILED || FAIL(err, "%s", strerror(cause));
}

bool npy_open(struct npy_array *array, const char *path, struct error *err) {
    void *mapping;
    size_t size;
    *array = (struct npy_array){0};
    if (!map_file(path, &mapping, &size, err))
        return FAIL_IN(err, "%s", path);
    if (!npy_parse(array, mapping, size, err)) {
        munmap(mapping, size);
        return FAIL_IN(err, "%s", path);
    }
    array->mapping = mapping;
    array->mapping_size = size;
    return true;
}

static int64_t fortran_position(const struct npy_array *array, int64_t index) {
    int64_t position = 0;
    for (int axis = array->rank - 1; axis >= 0; axis--) {
        position = position * array->dims[axis] + index % array->dims[axis];
        index /= array->dims[axis];
    }
    return position;
}

double npy_get(const struct npy_array *array, int64_t index) {
    size_t bytes = types[array->type].bytes;
    int64_t position = array->fortran_order ? fortran_position(array, index) : index;
    const unsigned char *stored = array->data + (size_t)position * bytes;
    union element element = {{0}};
    for (size_t i = 0; i < bytes; i++)
        element.bytes[i] = stored[array->swapped ? bytes - 1 - i : i];
    switch (array->type) {
    case NPY_FLOAT64:
        return element.f64;
    case NPY_INT32:
        return element.i32;
    case NPY_INT64:
        return (double)element.i64;
    default:
        return dtype_load(npy_dtype(array->type), &element, 0);
    }
}

void npy_close(struct npy_array *array) {
    if (array->mapping)
        munmap(array->mapping, array->mapping_size);
    *array = (struct npy_array){0};
}

bool npy_create(struct npy_writer *writer, const char *path, enum npy_type type, int rank,
                const int64_t *dims, struct error *err) {
    *writer = (struct npy_writer){.file = fopen(path, "wb"), .path = path, .type = type};
    if (!writer->file)
        return FAIL(err, "cannot write %s: %s", path, strerror(errno));

    char header[64 + NPY_MAX_RANK * 24];
    int length = sprintf(header, "{'descr': '%c%s', 'fortran_order': False, 'shape': (",
                         types[type].bytes == 1 ? '|' : NATIVE_ORDER, types[type].code);
    for (int axis = 0; axis < rank; axis++)
        length += sprintf(header + length, "%s%" PRId64, axis ? ", " : "", dims[axis]);
    length += sprintf(header + length, "%s)}", rank == 1 ? "," : "");

    int start = MAGIC_SIZE + 4;
    int padded = ((start + length) / HEADER_ALIGNMENT + 1) * HEADER_ALIGNMENT - start;
    fprintf(writer->file, MAGIC "%c%c%c%c%-*s\n", 1, 0, padded & 0xff, padded >> 8, padded - 1,
            header);
    return true;
}

static union element encode(enum npy_type type, double value) {
    union element element = {{0}};
    switch (type) {
    case NPY_FLOAT64:
        element.f64 = value;
        break;
    case NPY_INT32:
        element.i32 = integer_encode(value, INT32_MIN, INT32_MAX);
        break;
    case NPY_INT64:
        element.i64 = llrint(value);
        break;
    case NPY_INT8:
        element.i8 = (int8_t)integer_encode(value, INT8_MIN, INT8_MAX);
        break;
    default:
        dtype_store(npy_dtype(type), &element, 0, value);
    }
    return element;
}

void npy_append(struct npy_writer *writer, const double *values, size_t count) {
    for (size_t i = 0; i < count; i++) {
        union element element = encode(writer->type, values[i]);
        fwrite_unlocked(element.bytes, types[writer->type].bytes, 1, writer->file);
    }
}

bool npy_finish(struct npy_writer *writer, struct error *err) {
    bool failed = ferror(writer->file);
    failed |= fclose(writer->file) != 0;
    writer->file = NULL;
    return !failed || FAIL(err, "cannot write %s: %s", writer->path, strerror(errno));
}
