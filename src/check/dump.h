/* --dump: a case's tensors as .npy files in DIRECTORY/<id>/, in logical order. */
#ifndef CHECK_DUMP_H
#define CHECK_DUMP_H

#include "check/judge.h"

/* Makes the folders, and writes the inputs, reference.npy and a case.json that replays them. */
bool dump_case(const struct reference *reference, const char *directory, struct error *err);

/* Writes <provider>.npy from a stored output, after dump_case(). */
bool dump_output(const struct reference *reference, const char *directory, const char *provider,
                 const struct output *output, struct error *err);

#endif
