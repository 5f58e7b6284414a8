# The CPU kernels are one source, compiled once for each instruction set and chosen at run time.
# Line numbers are all the debug information that they get: the rest is slow to compile.
# So are these checks on their inlined locals; ASan still sees every access to a tensor.
SLOW_CHECKS        := -fno-sanitize=null,alignment,object-size,pointer-overflow \
                      -fno-sanitize-address-use-after-scope
ISA_DEBUG          := $(if $(filter -g,$(CFLAGS)),-g1) $(if $(SANITIZERS),$(SLOW_CHECKS))
ISA_FLAGS_portable := $(ISA_DEBUG)
ifneq ($(filter x86_64%,$(shell $(CC) -dumpmachine)),)
ISA_FLAGS_avx2     := $(ISA_DEBUG) -mavx2 -mfma -mf16c
ISA_FLAGS_avx512   := $(ISA_FLAGS_avx2) -mavx512f -mavx512bw -mavx512vl
endif

# Without errno, square roots vectorize. Without contraction, every loop that merges moments rounds
# alike, whichever of them the thread count selects.
$(BUILD)/kernels/cpu/% $(BUILD)/lint/kernels/cpu/%: private FILE_FLAGS = \
    -fno-math-errno -ffp-contract=off $(ISA_FLAGS_$(patsubst isa_%.c,%,$(notdir $<)))
