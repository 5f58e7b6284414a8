# The released examples, built against the released headers alone, for tests/test_released.c.
RELEASED       := tests/released/v0.1.0
RELEASED_BUILT := $(BUILD)/tests/released

$(RELEASED_BUILT)/libcpu.so: $(RELEASED)/plugin_cpu.c $(SETTINGS)/link
	$(call say,CC) $(LINK) -I$(RELEASED) -shared -fPIC $< -lm -o $@

$(RELEASED_BUILT)/libgpu.so: $(RELEASED)/plugin_cuda.cu $(SETTINGS)/cu
	$(call say,NVCC) $(NVCC) $(GENCODE) $(NVCCFLAGS) -I$(RELEASED) $(filter -L%,$(CUDA_LIBRARIES)) -shared \
	    -Xcompiler -fPIC $< -o $@

$(RELEASED_BUILT)/normalize: $(RELEASED)/normalize.c $(SETTINGS)/link | library
	$(call say,CC) $(LINK) -I$(RELEASED) $< -L$(BUILD)/lib -l:libinnorm.so.0 -Wl,-rpath,'$$ORIGIN/../../lib' -lm -o $@

$(BUILD)/tests/test_released: | $(addprefix $(RELEASED_BUILT)/,libcpu.so normalize $(if $(NVCC),libgpu.so))
