# libinnorm as users get it. $(BUILD)/lib and $(BUILD)/include are laid out as an installed copy is.
# The tool and the tests link $(BUILD)/libinnorm.a: the same objects, with every symbol still global.
LIBRARY_SONAME := libinnorm.so.$(firstword $(subst ., ,$(VERSION)))
LIBRARY_SHARED := $(BUILD)/lib/libinnorm.so.$(VERSION)
LIBRARY_LINKS  := $(BUILD)/lib/$(LIBRARY_SONAME) $(BUILD)/lib/libinnorm.so
LIBRARY_STATIC := $(BUILD)/lib/libinnorm.a
LIBRARY_HEADER := $(BUILD)/include/innorm.h
LIBRARY_PC     := $(BUILD)/lib/pkgconfig/innorm.pc
LIBRARY_NEEDS  := $(strip -fopenmp $(if $(NVCC),$(CUDA_RUNTIME) -ldl) -lm)
SETTING_library := $(VERSION) $(LIBRARY_NEEDS)

# `$(call print_pc,PATH)` prints an innorm.pc for LIBDIR/pkgconfig. PATH leads from LIBDIR to innorm.h's folder.
print_pc = sed -e 's|@LIB_TO_INCLUDE@|$1|' -e 's|@VERSION@|$(VERSION)|' \
               -e 's|@LIBRARY_NEEDS@|$(LIBRARY_NEEDS)|' kernels/innorm.pc.in

OBJCOPY ?= $(shell $(CC) -print-prog-name=objcopy)

.PHONY: library
all: library
library: $(LIBRARY_SHARED) $(LIBRARY_LINKS) $(LIBRARY_STATIC) $(LIBRARY_HEADER) $(LIBRARY_PC)

$(BUILD)/public/names: kernels/innorm.h
	@mkdir -p $(@D) && sed -En '/^typedef/d; s/^[a-z].*[ *](innorm_[a-z_]+)\(.*/\1/p' $< > $@

$(BUILD)/public/version-script: $(BUILD)/public/names
	@{ echo '{ global:'; sed 's/$$/;/' $<; echo 'local: *; };'; } > $@

# One object in which only innorm.h's functions are global, so that no other name can collide with
# a user's. Section groups are dissolved, or a user's copy of an inline function would displace ours.
$(BUILD)/public/innorm.o: $(BUILD)/libinnorm.a $(BUILD)/public/names
	$(call say,LINK) $(CC) -r -nostdlib -Wl,--force-group-allocation,--whole-archive $< -o $@ && \
	    $(OBJCOPY) --keep-global-symbols=$(BUILD)/public/names $@

$(LIBRARY_STATIC): $(BUILD)/public/innorm.o

# It is never unloaded, because OpenMP's idle threads would be left without their code.
LIBRARY_INPUTS := $(BUILD)/public/innorm.o $(BUILD)/public/version-script $(SETTINGS)/link
LINK_LIBRARY    = $(LINK) -shared $< -Wl,-soname,$(LIBRARY_SONAME),--version-script=$(word 2,$^) \
                  -Wl,-z,nodelete,--as-needed $(if $(SANITIZERS),,-Wl$(comma)--no-undefined)
$(LIBRARY_SHARED): $(LIBRARY_INPUTS)
	$(call say,LINK) $(LINK_LIBRARY) $(LIBRARY_NEEDS) -o $@

$(LIBRARY_LINKS): $(LIBRARY_SHARED)
	@ln -sf $(<F) $@

$(LIBRARY_HEADER): kernels/innorm.h
	@mkdir -p $(@D) && cp $< $@

$(LIBRARY_PC): kernels/innorm.pc.in $(SETTINGS)/library
	@mkdir -p $(@D) && $(call print_pc,../include) > $@

TEST_PROGRAMS += tests/library/test_linking.sh
test-programs: library
test: export INNORM_PREFIX := $(BUILD)
test: export INNORM_CC := $(CC) $(SANITIZERS)
