/* Memory between two pages that fault when touched, with or without a sanitizer. */
#ifndef EMULATOR_GUARDED_H
#define EMULATOR_GUARDED_H

#include <stddef.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Zeroed bytes that end exactly where the second page begins. Aborts if there is no memory. */
void *guarded_alloc(size_t bytes);
void guarded_free(void *memory, size_t bytes);

#ifdef __cplusplus
}
#endif

#endif
