# One stamp to each file and linter, so that `make -j lint` is parallel and redoes only what changed.
LINT       := $(BUILD)/lint
C_FAMILY   := $(call under,examples kernels src tests,%.c %.h %.cu %.cuh %.cpp %.hpp)
HOST_FILES := $(call usable,$(filter %.c,$(C_FAMILY)))
CUDA_FILES := $(filter %.cu,$(C_FAMILY))
SHELL_FILES  := $(wildcard .ci/run tests/stand_in/sbatch) $(call under,examples scripts tests,%.sh)
PYTHON_FILES := $(call under,examples scripts tests,%.py)
LINT_FLAGS   := $(HOST_FLAGS) -Itests $(subst $(COMMIT),lint,$(subst $(KERNELS_HASH),lint,$(VERSION_FLAGS)))
SETTING_lint := $(LINT_FLAGS)

LINT_STAMPS += $(C_FAMILY:%=$(LINT)/%.format) $(HOST_FILES:%=$(LINT)/%.tidy) \
               $(CUDA_FILES:%=$(LINT)/%.cppcheck) $(patsubst %,$(LINT)/%.nvcc,$(call usable,$(CUDA_FILES))) \
               $(SHELL_FILES:%=$(LINT)/%.shellcheck) $(if $(PYTHON_FILES),$(LINT)/python)

# The examples name the public headers as installed ones.
$(LINT)/examples/%: private FILE_FLAGS := -Isrc/providers

.PHONY: lint format
lint: $(LINT_STAMPS)

format:
	clang-format -i $(C_FAMILY)

$(LINT)/%.format: % .clang-format
	@mkdir -p $(@D) && clang-format --dry-run --Werror $< && touch $@

# gcc finds some faults only while it optimizes. FILE_FLAGS is for a source with a rule of its own.
$(LINT)/%.tidy: % .clang-tidy $(SETTINGS)/lint | $(NEED_CJSON) $(NEED_CMOCKA)
	$(call say,TIDY) $(CC) $(LINT_FLAGS) $(FILE_FLAGS) -O2 -Werror -MMD -MP -MT $@ -MF $@.d -S $< -o /dev/null
	@clang-tidy --quiet $< -- $(LINT_FLAGS) $(FILE_FLAGS) -fno-caret-diagnostics && touch $@

# clang-tidy cannot parse current CUDA headers. One target is enough to show nvcc's warnings.
$(LINT)/%.nvcc: % $(SETTINGS)/cu | $(NEED_CJSON) $(NEED_CMOCKA)
	$(call say,NVCC) $(NVCC) $(NVCC_FLAGS) $(FILE_FLAGS) -Itests -arch=$(firstword $(CUDA_TARGETS)) -Werror all-warnings \
	    -Xcompiler=-Werror -MMD -MP -MT $@ -MF $@.d -cuda $< -o $@.ii && rm $@.ii && touch $@

# cppcheck takes `size_t{x} * y` for a statement without effect; nvcc reports the real ones.
$(LINT)/%.cppcheck: % $(filter %.h %.cuh,$(C_FAMILY))
	$(call say,CHECK) cppcheck --quiet --error-exitcode=1 --language=c++ --std=c++17 --inline-suppr \
	    --enable=warning,performance,portability --suppress=constStatement \
	    -Isrc -Ikernels -D__CUDACC__ -D__global__= -D__device__= \
	    -D__host__= -D__shared__= -D__forceinline__=inline '-D__launch_bounds__(...)=' '-D__align__(n)=' \
	    $(addprefix --include=,$(filter %.cuh,$(FILE_FLAGS))) $< && touch $@

$(LINT)/%.shellcheck: %
	$(call say,CHECK) shellcheck $< && touch $@

$(LINT)/python: $(PYTHON_FILES)
	$(call say,CHECK) ruff check --no-cache $^ && ruff format --no-cache --check $^ && \
	    mypy --strict --ignore-missing-imports --cache-dir=$(LINT)/mypy $^ && touch $@
