# Every reduction is included ahead of the classic kernels, so that a new one needs only its line
# in kernels/classic/variants.h.
$(foreach d,$(BUILD) $(BUILD)/emulated $(BUILD)/lint,$d/kernels/classic/classic_%): \
    private FILE_FLAGS := $(addprefix -include ,$(wildcard kernels/classic/reduce_*.cuh))
