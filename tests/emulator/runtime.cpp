// The runtime calls: the pretend device's limits, and which launches they allow.
#include "emulator.h"
#include "grid.h"

#include <algorithm>
#include <map>

namespace {

constexpr struct emulated_device DEFAULT_DEVICE = {3, 2048, 228 << 10, 1 << 20, 16, false};
constexpr int MAX_BLOCK_THREADS = 1024;
constexpr int MAX_BLOCKS_PER_SM = 32;
constexpr int RESERVED_SHARED = 1024;
constexpr int SHARED_WITHOUT_OPT_IN = 48 << 10;
constexpr int REGISTERS_PER_SM = 64 << 10;
constexpr int REGISTERS_PER_THREAD = 64; // every kernel is taken to use this many

std::map<const void *, int> opted_in_shared;
std::string last_message;
cudaError_t last_error;

cudaError_t refuse(cudaError_t error, const std::string &message) {
    last_message = message;
    return last_error = error;
}

int max_block_shared() {
    return emulated_device.shared_per_sm - RESERVED_SHARED;
}

int allowed_shared(const void *kernel) {
    auto found = opted_in_shared.find(kernel);
    return found != opted_in_shared.end() ? found->second
                                          : std::min(SHARED_WITHOUT_OPT_IN, max_block_shared());
}

int blocks_per_sm(const void *kernel, uint64_t threads, size_t shared) {
    if (threads < 1 || threads > MAX_BLOCK_THREADS || shared > size_t(allowed_shared(kernel)))
        return 0;
    int lanes = int(threads + 31) / 32 * 32;
    return std::min({MAX_BLOCKS_PER_SM, emulated_device.threads_per_sm / lanes,
                     REGISTERS_PER_SM / REGISTERS_PER_THREAD / lanes,
                     emulated_device.shared_per_sm / int(shared + RESERVED_SHARED)});
}

bool is_cooperative(const cudaLaunchConfig_t &config) {
    return std::any_of(config.attrs, config.attrs + config.numAttrs, [](const auto &attribute) {
        return attribute.id == cudaLaunchAttributeCooperative && attribute.val.cooperative;
    });
}

// This reads on past the struct, into the stack of the caller that holds it.
[[gnu::no_sanitize_address]] emulator::Parameter read_parameter(const void *from) {
    emulator::Parameter parameter;
    for (size_t i = 0; i < sizeof parameter.bytes; i++)
        parameter.bytes[i] = static_cast<const volatile unsigned char *>(from)[i];
    return parameter;
}

} // namespace

struct emulated_device emulated_device = DEFAULT_DEVICE;

void emulator_reset(void) {
    emulated_device = DEFAULT_DEVICE;
}

cudaError_t cudaGetDevice(int *device) {
    *device = 0;
    return cudaSuccess;
}

cudaError_t cudaDriverGetVersion(int *version) {
    *version = CUDART_VERSION;
    return cudaSuccess;
}

cudaError_t cudaDeviceGetAttribute(int *value, cudaDeviceAttr attribute, int) {
    const std::map<cudaDeviceAttr, int> values = {
        {cudaDevAttrComputeCapabilityMajor, 9},
        {cudaDevAttrCooperativeLaunch, 1},
        {cudaDevAttrL2CacheSize, emulated_device.l2_bytes},
        {cudaDevAttrMaxBlocksPerMultiprocessor, MAX_BLOCKS_PER_SM},
        {cudaDevAttrMaxRegistersPerMultiprocessor, REGISTERS_PER_SM},
        {cudaDevAttrMaxSharedMemoryPerBlockOptin, max_block_shared()},
        {cudaDevAttrMaxSharedMemoryPerMultiprocessor, emulated_device.shared_per_sm},
        {cudaDevAttrMaxThreadsPerMultiProcessor, emulated_device.threads_per_sm},
        {cudaDevAttrMultiProcessorCount, emulated_device.sms},
        {cudaDevAttrReservedSharedMemoryPerBlock, RESERVED_SHARED},
    };
    *value = values.at(attribute);
    return cudaSuccess;
}

cudaError_t cudaGetLastError() {
    cudaError_t error = last_error;
    last_error = cudaSuccess;
    return error;
}

const char *cudaGetErrorString(cudaError_t error) {
    return error == cudaSuccess ? "no error" : last_message.c_str();
}

cudaError_t cudaFuncGetAttributes(cudaFuncAttributes *attributes, const void *kernel) {
    *attributes = {0, MAX_BLOCK_THREADS, REGISTERS_PER_THREAD, allowed_shared(kernel),
                   emulated_device.largest_cluster > 1 ? 90 : 75};
    return cudaSuccess;
}

cudaError_t cudaFuncSetAttribute(const void *kernel, cudaFuncAttribute attribute, int value) {
    if (attribute != cudaFuncAttributeMaxDynamicSharedMemorySize)
        return cudaSuccess;
    if (value < 0 || value > max_block_shared())
        return refuse(cudaErrorInvalidValue, "no block can have that much shared memory");
    opted_in_shared[kernel] = value;
    return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveBlocksPerMultiprocessor(int *blocks, const void *kernel,
                                                          int threads, size_t shared) {
    *blocks = blocks_per_sm(kernel, threads, shared);
    return cudaSuccess;
}

cudaError_t cudaOccupancyMaxPotentialClusterSize(int *blocks, const void *,
                                                 const cudaLaunchConfig_t *) {
    *blocks = emulated_device.largest_cluster;
    return cudaSuccess;
}

cudaError_t cudaOccupancyMaxActiveClusters(int *clusters, const void *kernel,
                                           const cudaLaunchConfig_t *config) {
    int blocks = 0;
    cudaError_t error = cudaOccupancyMaxActiveBlocksPerMultiprocessor(
        &blocks, kernel, int(config->blockDim.x), config->dynamicSmemBytes);
    *clusters = std::max(blocks * emulated_device.sms / int(config->gridDim.y), 1);
    return error;
}

cudaError_t cudaLaunchKernelExC(const cudaLaunchConfig_t *launch, const void *kernel,
                                void **arguments) {
    const cudaLaunchConfig_t &config = *launch;
    dim3 grid = config.gridDim;
    uint64_t blocks = emulator::volume(grid);
    uint64_t room =
        uint64_t(emulated_device.sms) *
        blocks_per_sm(kernel, emulator::volume(config.blockDim), config.dynamicSmemBytes);
    if (blocks == 0 || grid.x > INT32_MAX || grid.y > UINT16_MAX || grid.z > UINT16_MAX)
        return refuse(cudaErrorInvalidConfiguration, "a grid dimension is out of range");
    if (room == 0)
        return refuse(cudaErrorInvalidConfiguration, "the block does not fit on an SM");
    if (is_cooperative(config) && blocks > room)
        return refuse(cudaErrorCooperativeLaunchTooLarge, "the cooperative grid does not fit");

    bool clustered = config.numAttrs && config.attrs->id == cudaLaunchAttributeClusterDimension;
    unsigned cluster = clustered ? config.attrs->val.clusterDim.y : 1;
    if ((clustered && grid.y != cluster) || int(cluster) > emulated_device.largest_cluster)
        return refuse(cudaErrorInvalidConfiguration,
                      "the cluster is too large, or is not as high as the grid");

    // Only a cluster or a cooperative launch promises that two blocks are ever alive together.
    std::string fault = emulator::run_grid(
        config, is_cooperative(config) ? unsigned(blocks) : cluster, clustered,
        reinterpret_cast<emulator::Kernel>(kernel), read_parameter(arguments[0]));
    return fault.empty() ? cudaSuccess : refuse(cudaErrorLaunchFailure, fault);
}
