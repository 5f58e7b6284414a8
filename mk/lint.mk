# One stamp to each file and linter, so that `make -j lint` is parallel and redoes only what changed.
LINT       := $(BUILD)/lint
# What was released stays as it was written.
C_FAMILY   := $(filter-out tests/released/v0%,$(call under,examples kernels src tests tools,%.c %.h %.cu %.cuh %.cpp %.hpp))
HOST_FILES := $(call usable,$(filter %.c,$(C_FAMILY)))
CUDA_FILES := $(filter %.cu,$(C_FAMILY))
SHELL_FILES  := $(wildcard .ci/run tests/stand_in/sbatch) $(call under,examples scripts tests,%.sh)
PYTHON_FILES := setup.py $(call under,examples python scripts tests tools,%.py)
LINT_FLAGS   := $(HOST_FLAGS) -Itests $(subst $(COMMIT),lint,$(subst $(KERNELS_HASH),lint,$(VERSION_FLAGS)))

LINT_STAMPS += $(C_FAMILY:%=$(LINT)/%.format) $(HOST_FILES:%=$(LINT)/%.tidy) $(CUDA_FILES:%=$(LINT)/%.cppcheck) \
               $(patsubst %,$(LINT)/%.warnings,$(HOST_FILES) $(call usable,$(CUDA_FILES))) \
               $(SHELL_FILES:%=$(LINT)/%.shellcheck) $(LINT)/python $(LINT)/includes

# The examples name the public headers as installed ones.
$(LINT)/examples/%: private FILE_FLAGS := -Isrc/providers

.PHONY: lint lint-toolkit format
lint: $(LINT_STAMPS)

# Whether this toolkit takes every .cu file, for the oldest card, and the C that calls its runtime.
lint-toolkit: $(CUDA_FILES:%=$(LINT)/%.toolkit) $(call objects_of,$(wildcard src/device/*cuda*.c) src/run/trace.c)

format:
	clang-format -i $(C_FAMILY)

$(LINT)/%.format: % .clang-format
	@mkdir -p $(@D) && clang-format --dry-run --Werror $< && touch $@

# The objects are the ordinary build's. Naming them keeps make from deleting those that nothing links.
$(call objects_of,$(HOST_FILES) $(CUDA_FILES)):
$(LINT)/%.warnings: $(BUILD)/%.o
	@mkdir -p $(@D) && ! grep . $<.log >&2 && touch $@

# The object stands for the source's headers and flags. clang-tidy cannot parse CUDA's headers, so
# .cu files go to cppcheck. FILE_FLAGS is for a source with a rule of its own.
$(LINT)/%.tidy: % $(BUILD)/%.o .clang-tidy
	$(call say,TIDY) clang-tidy --quiet $< -- $(LINT_FLAGS) $(FILE_FLAGS) -fno-caret-diagnostics \
	    -Xclang -analyzer-config -Xclang max-nodes=75000 && touch $@

# Optimizing is three quarters of nvcc's time, so there is none. Given a virtual target, ptxas only
# checks that the card has each instruction.
$(LINT)/%.toolkit: % $(SETTINGS)/cu | $(NEED_CJSON) $(NEED_CMOCKA)
	$(if $(NVCC),,$(error lint-toolkit needs nvcc, and this build is $(CUDA_SUMMARY)))
	$(call say,NVCC) mkdir -p $@.kept && $(NVCC) $(NVCC_FLAGS) $(FILE_FLAGS) $(NVCCFLAGS) -Itests -Xcicc -O0 \
	    -arch=compute_$(OLDEST_ARCH) -MMD -MP -MT $@ -MF $@.d --keep --keep-dir $@.kept -c $< -o $@.kept/object && \
	    $(dir $(realpath $(NVCC)))ptxas -arch=compute_$(OLDEST_ARCH) $@.kept/*.ptx && rm -r $@.kept && touch $@

# cppcheck takes `size_t{x} * y` for a statement without effect; nvcc reports the real ones.
$(LINT)/%.cppcheck: % $(filter %.h %.cuh,$(C_FAMILY))
	$(call say,CHECK) cppcheck --quiet --error-exitcode=1 --language=c++ --std=c++17 --inline-suppr \
	    --enable=warning,performance,portability --suppress=constStatement \
	    -Isrc -Ikernels -D__CUDACC__ -D__global__= -D__device__= \
	    -D__host__= -D__shared__= -D__forceinline__=inline '-D__launch_bounds__(...)=' '-D__align__(n)=' \
	    $(addprefix --include=,$(filter %.cuh,$(FILE_FLAGS))) $< && touch $@

$(LINT)/%.shellcheck: %
	$(call say,CHECK) shellcheck $< && touch $@

# PyTorch and its like need not be installed.
ABSENT_PACKAGES := --ignore-missing-imports --allow-subclassing-any --allow-untyped-decorators \
                   --untyped-calls-exclude=torch
$(LINT)/python: $(PYTHON_FILES)
	$(call say,CHECK) ruff check --no-cache $^ && ruff format --no-cache --check $^ && \
	    mypy --strict $(ABSENT_PACKAGES) --cache-dir=$(LINT)/mypy $(filter-out tests/%,$^) && touch $@

# tsort fails, and names the folders, if those of src/ include one another in a circle.
$(LINT)/includes: $(filter src/%,$(C_FAMILY))
	$(call say,CHECK) grep -Eo '^#include "[^/"]+/' $^ | sed -E 's|^src/([^/:]+).*"(.*)/|\1 \2|' | \
	    tsort >/dev/null && touch $@
