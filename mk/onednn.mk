# Finds oneDNN, whose headers the build needs and whose library is loaded at run time.
# ONEDNN_ROOT is empty where there is none to use, and WITHOUT_ONEDNN then says why.
ONEDNN_FETCHED := .onednn
ONEDNN_OLDEST  := 3.6

onednn_version = $(shell sed -En 's/^.define DNNL_VERSION_M(AJ|IN)OR +//p' $1/include/oneapi/dnnl/dnnl_version.h | paste -sd.)
onednn_library = $(call first_in,$1,$(LIB_FOLDERS:=/libdnnl.so.3))
onednn_suits   = $(and $(call onednn_library,$1),$(shell printf '%s\n' $(ONEDNN_OLDEST) $(call onednn_version,$1) | sort -CV && echo yes))
onednn_unfit   = $1 holds oneDNN $(call onednn_version,$1)$(if $(call onednn_library,$1),, and no libdnnl.so.3)

ifeq ($(ONEDNN),0)
WITHOUT_ONEDNN := built without oneDNN (ONEDNN=0)
else
ONEDNN_PLACES  := $(or $(abspath $(ONEDNN_HOME)),$(ONEDNN_FETCHED) $(CONDA_PREFIX) /usr/local /usr)
ONEDNN_FOUND   := $(foreach d,$(ONEDNN_PLACES),$(if $(wildcard $d/include/oneapi/dnnl/dnnl_version.h),$d))
ONEDNN_ROOT    := $(firstword $(foreach d,$(ONEDNN_FOUND),$(if $(call onednn_suits,$d),$d)))
ONEDNN_UNFIT   := $(foreach d,$(firstword $(ONEDNN_FOUND)),: $(call onednn_unfit,$d))
WITHOUT_ONEDNN := built without oneDNN $(ONEDNN_OLDEST) or later$(ONEDNN_UNFIT); run make onednn, or set ONEDNN_HOME, and build again
ifneq ($(and $(ONEDNN_HOME),$(if $(strip $(ONEDNN_FOUND)),,missing)),)
$(error ONEDNN_HOME=$(ONEDNN_HOME) does not hold include/oneapi/dnnl/dnnl_version.h)
endif
endif

ifeq ($(ONEDNN_ROOT),)
ONEDNN_FLAGS   := -DWITHOUT_ONEDNN='"$(WITHOUT_ONEDNN)"'
ONEDNN_SUMMARY := onednn is $(WITHOUT_ONEDNN)
else
ONEDNN_FLAGS   := $(call system_include,$(ONEDNN_ROOT)/include)
ONEDNN_SUMMARY := onednn is built with $(call onednn_library,$(ONEDNN_ROOT))
ONEDNN_FOLDER  := $(if $(filter-out /usr,$(ONEDNN_ROOT)),$(call folder_of,$(call onednn_library,$(ONEDNN_ROOT))))
# The folder is on the program's own search path, because a CUDA build loads libstdc++ as it starts
# and oneDNN may need the newer one that lies beside it. ASan's dlopen sees only the old kind of path.
LIBRARIES += $(foreach d,$(ONEDNN_FOLDER),$(if $(filter /%,$d),-Wl$(comma)-rpath$(comma)$d,$(call tree_rpath,$d))) \
             $(if $(SANITIZERS),-Wl$(comma)--disable-new-dtags)
endif

SETTING_onednn := $(ONEDNN_FLAGS)
ONEDNN_SOURCES := src/providers/absent.c $(wildcard src/providers/onednn/*.c)
ONEDNN_TARGETS := $(call objects_of,$(ONEDNN_SOURCES)) $(ONEDNN_SOURCES:%=$(BUILD)/lint/%.tidy)
$(ONEDNN_TARGETS): private FILE_FLAGS := $(ONEDNN_FLAGS)
$(ONEDNN_TARGETS): $(SETTINGS)/onednn

.PHONY: onednn
onednn:
	scripts/fetch-onednn.sh $(ONEDNN_FETCHED) $(ONEDNN_OLDEST)
