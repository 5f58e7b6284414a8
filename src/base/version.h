/* Which build this is. The Makefile supplies the values to version.c alone. */
#ifndef BASE_VERSION_H
#define BASE_VERSION_H

extern const char version_number[];
extern const char version_commit[];       /* make COMMIT=..., else git's, else "unknown" */
extern const char version_kernels_hash[]; /* of the sources in kernels/ */
extern const char version_cuda_arch[];    /* such as "sm_90 compute_80"; "" without CUDA */

#endif
