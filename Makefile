# Targets: all, run, test, lint, install, uninstall, dist, clean. docs/building.md has the rest.
VERSION := $(shell sed -En 's/^.define INNORM_VERSION_[A-Z]+ ([0-9]+).*/\1/p' kernels/innorm.h | paste -sd.)
CONFIG  ?= configs/resnet.json

.DEFAULT_GOAL := all
.DELETE_ON_ERROR:
MAKEFLAGS += --no-builtin-rules

ifeq ($(SANITIZE),1)
BUILD      ?= build/sanitize
CUDA       := 0
CFLAGS     ?= -O1 -g
SANITIZERS := -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer
endif
BUILD   ?= build
CFLAGS  ?= -O2 -g
PROGRAM := $(if $(filter build,$(BUILD)),.,$(BUILD))/innorm-bench

# `$(call say,WHAT) command` prints one short line, or with V=1 the command.
say = $(if $(V),,@printf '%-7s %s\n' $1 $@;) mkdir -p $(@D) &&
# Follows a compiler's command. `make lint` reads the log, and so need not compile again.
keep_warnings = 2>$@.log; status=$$?; cat $@.log >&2; exit $$status
under = $(sort $(foreach d,$(wildcard $(addsuffix /*,$1)),$(filter $2,$d) $(call under,$d,$2)))
objects_of = $(patsubst %,$(BUILD)/%.o,$1)

include mk/deps.mk mk/cuda.mk

# A file is left out by its path: *.cu and *cuda* without CUDA, *cudnn* without cuDNN, and
# *onednn* without oneDNN.
needs    = $(findstring $1,$(patsubst kernels/cuda/%,%,$2))
unusable = $(if $(NVCC),,$(filter %.cu,$1)$(call needs,cuda,$1))$(if $(CUDNN_LIBRARY),,$(call needs,cudnn,$1))$(if $(ONEDNN_ROOT),,$(call needs,onednn,$1))
usable   = $(foreach f,$1,$(if $(call unusable,$f),,$f))

WARNINGS   := -Wall -Wextra -Wshadow
INCLUDES   := -Isrc -Ikernels $(DEPS_INCLUDES) $(CUDA_INCLUDES)
HOST_FLAGS := -std=c11 -D_GNU_SOURCE -fopenmp $(WARNINGS) $(INCLUDES) $(CUDA_DEFINES) $(CPPFLAGS)
NVCC_FLAGS := -std=c++17 -O3 -lineinfo $(INCLUDES) $(CUDA_DEFINES) -Xcompiler=-fPIC,-Wall,-Wextra
COMPILE_C  := $(CC) $(HOST_FLAGS) -fPIC $(CFLAGS) $(SANITIZERS) -MMD -MP
COMPILE_CU := $(NVCC) $(NVCC_FLAGS) $(GENCODE) $(NVCCFLAGS) -MMD -MP
LINK       := $(CC) -fopenmp $(CFLAGS) $(SANITIZERS) $(LDFLAGS)
LIBRARIES   = $(DEPS_LIBRARIES) -lcjson $(CUDA_LIBRARIES) -ldl -lm $(LDLIBS)

# The other files in mk/ add to these.
OWN_RULE_SOURCES := # sources that the rules below must leave alone
KERNEL_OBJECTS   := # more members of libinnorm.a
TEST_PROGRAMS    := # more programs for `make test`; they print TAP when cmocka is told to
LINT_STAMPS      := # more prerequisites of `make lint`

# An object that depends on $(SETTINGS)/NAME is rebuilt when SETTING_NAME changes.
SETTINGS := $(BUILD)/settings
CORE_MK  := mk/deps.mk mk/cuda.mk mk/python.mk mk/test.mk mk/lint.mk mk/install.mk
include $(filter-out $(CORE_MK),$(wildcard mk/*.mk))

SOURCES := $(filter-out $(OWN_RULE_SOURCES),$(call usable,$(call under,kernels src,%.c %.cu)))
KERNEL_OBJECTS += $(call objects_of,$(filter-out kernels/classic/%,$(filter kernels/%,$(SOURCES))))
TOOL_OBJECTS   := $(call objects_of,$(filter-out src/main.c,$(filter kernels/classic/% src/%,$(SOURCES))))
ARCHIVES       := $(BUILD)/libtool.a $(BUILD)/libinnorm.a
PROGRAM_INPUTS := $(BUILD)/src/main.c.o $(ARCHIVES) $(SETTINGS)/link

ifndef COMMIT
COMMIT := $(or $(if $(wildcard .git),$(shell git describe --always --dirty --abbrev=12 --exclude='*' 2>/dev/null)),unknown)
endif
KERNELS_HASH  := $(shell sha256sum $(call under,kernels,%.c %.h %.cu %.cuh) | sha256sum | cut -c1-16)
VERSION_FLAGS := -DINNORM_VERSION='"$(VERSION)"' -DINNORM_COMMIT='"$(COMMIT)"' \
                 -DINNORM_KERNELS_HASH='"$(KERNELS_HASH)"' -DINNORM_CUDA_ARCH='"$(CUDA_TARGETS)"'

SETTING_c       := $(COMPILE_C)
SETTING_cu      := $(COMPILE_CU)
SETTING_link    := $(LINK) $(CUDA_LIBRARIES) $(LDLIBS)
SETTING_members := $(KERNEL_OBJECTS) $(TOOL_OBJECTS)
SETTING_version := $(VERSION_FLAGS)

.PHONY: all run clean FORCE
all: $(PROGRAM)

run: $(PROGRAM)
	$(PROGRAM) --config $(CONFIG) $(ARGS)

clean:
	rm -rf $(BUILD) $(PROGRAM)

.PRECIOUS: $(SETTINGS)/%
$(SETTINGS)/%: FORCE
	@mkdir -p $(@D); now='$(subst ','\'',$(SETTING_$*))'; \
	[ -f $@ ] && [ "$$now" = "$$(cat $@)" ] || printf '%s\n' "$$now" > $@

$(BUILD)/%.c.o: %.c $(SETTINGS)/c | $(NEED_CJSON)
	$(call say,CC) $(COMPILE_C) $(FILE_FLAGS) -c $< -o $@ $(keep_warnings)

$(BUILD)/%.cu.o: %.cu $(SETTINGS)/cu | $(NEED_CJSON)
	$(call say,NVCC) $(COMPILE_CU) $(FILE_FLAGS) -c $< -o $@ $(keep_warnings)

$(BUILD)/src/base/version.c.o: private FILE_FLAGS := $(VERSION_FLAGS)
$(BUILD)/src/base/version.c.o: $(SETTINGS)/version

$(BUILD)/libinnorm.a: $(KERNEL_OBJECTS) $(SETTINGS)/members
$(BUILD)/libtool.a: $(TOOL_OBJECTS) $(SETTINGS)/members
$(BUILD)/%.a:
	$(call say,AR) rm -f $@ && $(AR) qcs $@ $(filter %.o,$^)

# The program looks for the shipped configs and its Python package beside itself.
$(PROGRAM): $(PROGRAM_INPUTS)
	$(call say,LINK) $(LINK) $(filter %.o %.a,$^) $(LIBRARIES) -o $@
	@for folder in configs python; do [ -e $(@D)/$$folder ] || ln -sfnr $$folder $(@D)/$$folder; done
	@echo '$(ONEDNN_SUMMARY)'
	@echo '$@ is built $(CUDA_SUMMARY)'

include mk/python.mk mk/test.mk mk/lint.mk mk/install.mk
-include $(call under,$(BUILD),%.d)
