# `make install`, `make uninstall` and `make dist`. scripts/install.sh says which file goes where.
PREFIX    ?= /usr/local
DIST_NAME := innorm-bench-$(VERSION)-$(MACHINE)$(if $(NVCC),,-cpu)
INSTALL_SH = BUILD=$(BUILD) VERSION=$(VERSION) scripts/install.sh
export PREFIX DESTDIR

# Each gets a program of its own, because the one that make runs looks for libraries in this tree.
INSTALLED_PROGRAM := $(BUILD)/install/innorm-bench
DIST_PROGRAM      := $(BUILD)/dist/innorm-bench
DIST_CORE         := $(BUILD)/dist/$(CORE_NAME)
DIST_LIBRARY      := $(BUILD)/dist/$(notdir $(LIBRARY_SHARED))

RPATH          := -Wl,-rpath,
own_libraries   = $(RPATH)'$$ORIGIN/$1/innorm-bench'
# C++ is linked in rather than bundled: cuDNN and oneDNN may need a newer libstdc++ than this one.
self_contained  = $(patsubst -lstdc++,-l:libstdc++.a,$(filter-out $(RPATH)%,$1)) -static-libgcc \
                  -Wl,--enable-new-dtags,--exclude-libs=libstdc++.a:libgcc_eh.a

$(INSTALLED_PROGRAM): private NEEDS = $(filter-out $(RPATH)'$$ORIGIN%,$(LIBRARIES))
$(DIST_PROGRAM): private NEEDS = $(call self_contained,$(LIBRARIES)) -s
$(INSTALLED_PROGRAM) $(DIST_PROGRAM): $(PROGRAM_INPUTS)
	$(call say,LINK) $(LINK) $(filter %.o %.a,$^) $(call own_libraries,../lib) $(NEEDS) -o $@

$(DIST_LIBRARY): $(LIBRARY_INPUTS)
	$(call say,LINK) $(LINK_LIBRARY) $(call own_libraries,.) $(call self_contained,$(LIBRARY_NEEDS)) -s -o $@

$(DIST_CORE): $(CORE_INPUTS)
	$(call say,LINK) $(LINK_CORE) $(RPATH)'$$ORIGIN' $(call self_contained,$(LIBRARIES)) -s -o $@

.PHONY: install uninstall dist
all: $(INSTALLED_PROGRAM)

# sudo drops the variables that the build was made with, so to bring it up to date would redo it.
install: $(if $(and $(SUDO_UID),$(filter 0,$(shell id -u)),$(wildcard $(INSTALLED_PROGRAM))),,all)
	@$(INSTALL_SH) install
	@echo "innorm-bench is installed in $$DESTDIR$$PREFIX"

uninstall:
	@$(INSTALL_SH) uninstall

dist: all $(DIST_PROGRAM) $(DIST_LIBRARY) $(DIST_CORE)
	@rm -rf $(BUILD)/dist/$(DIST_NAME)
	@DESTDIR= PREFIX=$(BUILD)/dist/$(DIST_NAME) $(INSTALL_SH) install
	@CC='$(CC)' CPPFLAGS='$(DEPS_INCLUDES) $(CPPFLAGS)' TOOLKIT='$(TOOLKIT)' NVTX_HEADER='$(NVTX_HEADER)' \
	    scripts/pack-dist.sh $(BUILD)/dist/$(DIST_NAME) $(DIST_PROGRAM) $(DIST_LIBRARY) $(DIST_CORE) $(BUILD)/$(DIST_NAME).tar.xz
