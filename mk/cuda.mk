# Finds the CUDA toolkit and cuDNN. NVCC and CUDNN_LIBRARY are empty where there is none.
comma     := ,
MULTIARCH := $(shell uname -m)-linux-gnu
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

# 90, 9.0 and sm_90 mean machine code, and compute_80 means PTX.
ifndef CUDA_ARCH
CUDA_ARCH := $(or $(sort $(shell nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | grep -Ex '[0-9]+\.[0-9]')),sm_90 compute_80)
endif
CUDA_TARGETS := $(foreach a,$(subst .,,$(subst ;, ,$(subst $(comma), ,$(CUDA_ARCH)))),$(if $(filter sm_% compute_%,$a),,sm_)$a)
GENCODE      := $(foreach t,$(CUDA_TARGETS),-gencode arch=$(t:sm_%=compute_%),code=$t)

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
CUDA_INCLUDES  := $(call system_include,$(TOOLKIT)/include)
CUDA_RUNTIME   := $(addprefix -L,$(call folder_of,$(call first_in,$(TOOLKIT),$(LIB_FOLDERS:=/libcudart_static.a)))) \
                  -lcudart_static -lstdc++ -lrt -lpthread
CUDA_LIBRARIES := $(CUDA_RUNTIME)
CUDA_SUMMARY   := for $(CUDA_TARGETS), without cuDNN: set CUDNN_HOME to a cuDNN 9 for the cudnn providers

ifneq ($(CUDNN_LIBRARY),)
CUDA_DEFINES   += -DINNORM_WITH_CUDNN
CUDA_INCLUDES  := $(call system_include,$(filter-out $(TOOLKIT)/include,$(call folder_of,$(CUDNN_HEADER)))) $(CUDA_INCLUDES)
CUDA_LIBRARIES += -Wl,-rpath,$(call folder_of,$(CUDNN_LIBRARY))
CUDA_SUMMARY   := for $(CUDA_TARGETS), with $(CUDNN_LIBRARY)
endif
endif
