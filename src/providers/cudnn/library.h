/* cuDNN, loaded at first use, so that a program built with it still starts without it. */
#ifndef PROVIDERS_CUDNN_LIBRARY_H
#define PROVIDERS_CUDNN_LIBRARY_H

#include <cudnn.h>

#define CUDNN_FUNCTIONS(X)                                                                         \
    X(BackendCreateDescriptor)                                                                     \
    X(BackendDestroyDescriptor)                                                                    \
    X(BackendExecute)                                                                              \
    X(BackendFinalize)                                                                             \
    X(BackendGetAttribute)                                                                         \
    X(BackendSetAttribute)                                                                         \
    X(BatchNormalizationBackward)                                                                  \
    X(BatchNormalizationBackwardEx)                                                                \
    X(BatchNormalizationForwardTraining)                                                           \
    X(BatchNormalizationForwardTrainingEx)                                                         \
    X(Create)                                                                                      \
    X(CreateActivationDescriptor)                                                                  \
    X(CreateTensorDescriptor)                                                                      \
    X(DeriveBNTensorDescriptor)                                                                    \
    X(DestroyActivationDescriptor)                                                                 \
    X(DestroyTensorDescriptor)                                                                     \
    X(GetBatchNormalizationBackwardExWorkspaceSize)                                                \
    X(GetBatchNormalizationForwardTrainingExWorkspaceSize)                                         \
    X(GetBatchNormalizationTrainingExReserveSpaceSize)                                             \
    X(GetErrorString)                                                                              \
    X(GetLastErrorString)                                                                          \
    X(GetVersion)                                                                                  \
    X(SetActivationDescriptor)                                                                     \
    X(SetStream)                                                                                   \
    X(SetTensor4dDescriptor)

/* cudnn.NAME is cudnnNAME. */
extern struct cudnn_library {
#define MEMBER(name) __typeof__(cudnn##name) *name; /* NOLINT(bugprone-macro-parentheses) */
    CUDNN_FUNCTIONS(MEMBER)
#undef MEMBER
} cudnn;

/* Fills in `cudnn` and returns NULL, or says why it cannot. It does not touch the GPU. */
const char *cudnn_load(void);

#endif
