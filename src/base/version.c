#include "base/version.h"

const char version_number[] = INNORM_VERSION;
const char version_commit[] = INNORM_COMMIT;
const char version_kernels_hash[] = INNORM_KERNELS_HASH;
const char version_cuda_arch[] = INNORM_CUDA_ARCH;
