# The plugins that tests load: the examples, and copies of them with faults.
PLUGINS := $(BUILD)/tests/plugins

# Unlike gcc, g++ warns of each field that a designated initializer leaves out.
$(BUILD)/examples/plugin_% $(BUILD)/lint/examples/plugin_% $(PLUGINS)/% $(BUILD)/lint/tests/plugins/%: private FILE_FLAGS = \
    -Isrc/providers -Iexamples $(if $(filter %.cu,$<),-Xcompiler=-Wno-missing-field-initializers)

CPU_PLUGINS := $(addprefix $(PLUGINS)/lib,cpu.so no_entry.so faulty.so unresolved.so)
$(PLUGINS)/libcpu.so $(PLUGINS)/libno_entry.so: examples/plugin_cpu.c
$(PLUGINS)/libfaulty.so $(PLUGINS)/libunresolved.so: tests/plugins/faulty.c
$(PLUGINS)/libno_entry.so: private FAULT := -Dinnorm_plugin_entry=another_name
$(PLUGINS)/libunresolved.so: private FAULT := -Dpause=nobody_defines_this
$(CPU_PLUGINS): $(SETTINGS)/c
	$(call say,CC) $(COMPILE_C) $(FILE_FLAGS) $(FAULT) -shared \
	    $(firstword $(filter tests/%.c,$^) examples/plugin_cpu.c) -lm -o $@

$(BUILD)/tests/test_plugins $(BUILD)/tests/test_probes: | $(CPU_PLUGINS)

$(PLUGINS)/bad_address.cu: examples/plugin_cuda.cu
	$(call say,SED) sed -e 's/static_cast<T \*>(t\.y)/reinterpret_cast<T *>(256)/' \
	    -e 's/"my-cuda"/"bad-address"/' $< > $@ && grep -q reinterpret_cast $@

$(PLUGINS)/bad_address.cu.o: $(PLUGINS)/bad_address.cu $(SETTINGS)/cu
	$(call say,NVCC) $(COMPILE_CU) $(FILE_FLAGS) -c $< -o $@

# nvcc links them, so that each has a CUDA runtime of its own, as a user's does.
CUDA_PLUGINS := $(addprefix $(PLUGINS)/lib,gpu.so bad_address.so awkward.so caching.so)
$(PLUGINS)/libgpu.so: $(call objects_of,examples/plugin_cuda.cu)
$(PLUGINS)/libbad_address.so: $(PLUGINS)/bad_address.cu.o
$(PLUGINS)/libawkward.so: $(call objects_of,tests/plugins/awkward.cu)
$(PLUGINS)/libcaching.so: $(call objects_of,tests/plugins/caching.cu)
$(CUDA_PLUGINS):
	$(call say,LINK) $(NVCC) $(GENCODE) $(NVCCFLAGS) $(filter -L%,$(CUDA_LIBRARIES)) -shared $^ -o $@

$(BUILD)/tests/test_plugins_cuda: | $(CUDA_PLUGINS)
