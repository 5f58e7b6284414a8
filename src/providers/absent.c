/* Stand-ins for the peers whose library this build lacks, so that `list` can say why. */
#include "providers/builtin.h"

#ifndef INNORM_WITH_CUDNN
#ifdef INNORM_WITH_CUDA
#define WITHOUT_CUDNN "built without cuDNN; set CUDNN_HOME and build again"
#else
#define WITHOUT_CUDNN UNLESS_CUDA
#endif

const struct innorm_provider provider_cudnn_bn = {CUDNN_BN, .unavailable = WITHOUT_CUDNN};
const struct innorm_provider provider_cudnn_graph = {CUDNN_GRAPH, .unavailable = WITHOUT_CUDNN};
#endif

/* The build defines this as the reason. */
#ifdef WITHOUT_ONEDNN
const struct innorm_provider provider_onednn = {ONEDNN, .unavailable = WITHOUT_ONEDNN};
#endif
