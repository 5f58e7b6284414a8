# Finds the CUDA toolkit and cuDNN. NVCC and CUDNN_LIBRARY are empty where there is none.
comma     := ,
MACHINE   := $(shell uname -m)
MULTIARCH := $(MACHINE)-linux-gnu
first_in   = $(firstword $(wildcard $(foreach d,$1,$(addprefix $d/,$2))))
folder_of  = $(patsubst %/,%,$(dir $1))
# Naming /usr/include again would break the C++ library's #include_next.
system_include = $(addprefix -isystem ,$(filter-out /usr/include,$1))
LIB_FOLDERS   := lib64 lib lib/$(MULTIARCH)

ifeq ($(CUDA),0)
override NVCC :=
CUDA_SUMMARY  := for the CPU only (CUDA=0)
else
NVCC := $(call first_in,$(if $(CUDA_HOME),$(CUDA_HOME)/bin,$(subst :, ,$(PATH)) /usr/local/cuda/bin /opt/cuda/bin),nvcc)
CUDA_SUMMARY := for the CPU only: no nvcc in $(if $(CUDA_HOME),$(CUDA_HOME)/bin,the PATH or /usr/local/cuda); set CUDA_HOME for a GPU build
ifeq ($(CUDA)$(NVCC),1)
$(error CUDA=1, but this would be built $(CUDA_SUMMARY))
endif
endif

ifneq ($(NVCC),)
TOOLKIT := $(or $(CUDA_HOME),$(abspath $(dir $(realpath $(NVCC)))..))

# conda keeps the toolkit's files under targets/, apart from its own libstdc++ and libgomp.
TOOLKIT_TARGET  := $(call first_in,$(TOOLKIT)/targets,$(MACHINE)-linux sbsa-linux)
TOOLKIT_HEADERS := $(call folder_of,$(call first_in,$(TOOLKIT) $(TOOLKIT_TARGET),include/cuda_runtime_api.h))

# `$(call archs_where,TEST,LIST)` keeps the numbers that pass an awk test, in rising order.
OLDEST_ARCH := 75
archs_where  = $(shell printf '%s\n' $2 | sort -nu | awk '/^[0-9]/ && $$1 + 0 $1')

# The default is machine code for the cards here, and PTX for the newest and all that come after
# it. A card that is newer than the toolkit gets PTX alone.
ifndef CUDA_ARCH
CARDS := $(subst .,,$(shell nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | grep -Ex '[0-9]+\.[0-9]'))
ifeq ($(CARDS),)
CUDA_ARCH := sm_90 compute_80
else
USABLE_CARDS := $(call archs_where,>= $(OLDEST_ARCH),$(CARDS))
NVCC_ARCHS   := $(patsubst sm_%,%,$(shell $(NVCC) --list-gpu-code))
CUDA_ARCH    := $(if $(USABLE_CARDS),$(filter $(NVCC_ARCHS),$(USABLE_CARDS)) \
                compute_$(lastword $(call archs_where,<= $(lastword $(USABLE_CARDS)),$(NVCC_ARCHS))),$(sort $(CARDS)))
endif
endif

# 90, 9.0 and sm_90 mean machine code, and compute_80 means PTX.
CUDA_TARGETS := $(foreach a,$(subst .,,$(subst ;, ,$(subst $(comma), ,$(CUDA_ARCH)))),$(if $(filter sm_% compute_%,$a),,sm_)$a)
GENCODE      := $(foreach t,$(CUDA_TARGETS),-gencode arch=$(t:sm_%=compute_%),code=$t)

# Only a build is refused, so that `make clean` and its like still work.
TOO_OLD := $(call archs_where,< $(OLDEST_ARCH),$(subst _, ,$(CUDA_TARGETS)))
ifneq ($(TOO_OLD),)
$(BUILD)/settings/c $(BUILD)/settings/cu: too-old
.PHONY: too-old
too-old:
	$(error $(if $(CARDS),this machine's GPU is,CUDA_ARCH names) $(TOO_OLD:%=sm_%), and the kernels need \
	    sm_$(OLDEST_ARCH) (Turing) or later: set CUDA_ARCH to a newer card, or CUDA=0 to build for the CPU)
endif

cudnn_under = $(firstword $(foreach d,$1,$(if $(call first_in,$d/include $d/include/$(MULTIARCH),cudnn.h),$d)))
pip_cudnn   = $(shell python3 -c 'import nvidia.cudnn as m; print(*m.__path__)' 2>/dev/null)
ifneq ($(CUDNN),0)
CUDNN_ROOT := $(if $(CUDNN_HOME),$(abspath $(CUDNN_HOME)),$(or $(call cudnn_under,$(TOOLKIT) $(CONDA_PREFIX) /usr /usr/local),$(pip_cudnn)))
CUDNN_HEADER  := $(call first_in,$(CUDNN_ROOT),include/cudnn.h include/$(MULTIARCH)/cudnn.h)
# pip's wheel has no unversioned name, so the library is loaded, at first use, by its full one.
CUDNN_LIBRARY := $(if $(CUDNN_HEADER),$(call first_in,$(CUDNN_ROOT),$(LIB_FOLDERS:=/libcudnn.so.9)))
ifneq ($(and $(CUDNN_HOME),$(if $(CUDNN_LIBRARY),,missing)),)
$(error CUDNN_HOME=$(CUDNN_HOME) does not hold include/cudnn.h and lib/libcudnn.so.9)
endif
endif

CUDA_DEFINES   := -DINNORM_WITH_CUDA
CUDA_INCLUDES  := $(call system_include,$(TOOLKIT_HEADERS))
CUDA_RUNTIME   := $(addprefix -L,$(call folder_of,$(call first_in,$(TOOLKIT_TARGET) $(TOOLKIT),$(LIB_FOLDERS:=/libcudart_static.a)))) \
                  -lcudart_static -lstdc++ -lrt -lpthread
CUDA_LIBRARIES := $(CUDA_RUNTIME)
CUDA_SUMMARY   := for $(CUDA_TARGETS), without cuDNN: set CUDNN_HOME to a cuDNN 9 for the cudnn providers

ifneq ($(CUDNN_LIBRARY),)
CUDA_DEFINES   += -DINNORM_WITH_CUDNN
CUDA_INCLUDES  := $(call system_include,$(filter-out $(TOOLKIT_HEADERS),$(call folder_of,$(CUDNN_HEADER)))) $(CUDA_INCLUDES)
CUDA_LIBRARIES += -Wl,-rpath,$(call folder_of,$(CUDNN_LIBRARY))
CUDA_SUMMARY   := for $(CUDA_TARGETS), with $(CUDNN_LIBRARY)
endif

NVTX_HEADER := $(wildcard $(TOOLKIT_HEADERS)/nvtx3/nvToolsExt.h)
ifeq ($(NVTX_HEADER),)
CUDA_DEFINES += -DINNORM_WITHOUT_NVTX
CUDA_SUMMARY := $(CUDA_SUMMARY); the toolkit has no NVTX headers, so profilers will show no ranges
endif
endif
