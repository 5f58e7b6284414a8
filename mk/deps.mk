# cJSON and cmocka: the system's, or else the distribution's packages unpacked into .deps/.
has_header = $(shell $(CC) $(CPPFLAGS) -E -include $1 -x c /dev/null >/dev/null 2>&1 && echo yes)

# Order-only prerequisites for whatever includes the library's header.
NEED_CJSON  := $(if $(call has_header,cjson/cJSON.h),,.deps/unpacked)
NEED_CMOCKA := $(if $(call has_header,cmocka.h),,.deps/unpacked)

# The search path is relative to each program, so that the tree can move. As a RUNPATH, it yields
# to LD_LIBRARY_PATH.
tree_rpath      = -Wl,-rpath,'$$ORIGIN/$(shell realpath -m --relative-to=$(@D) .)/$1'
DEPS_INCLUDES  := -isystem .deps/include
DEPS_LIBRARIES  = -L.deps/lib -Wl,--enable-new-dtags $(call tree_rpath,.deps/lib)

.PHONY: deps
deps: .deps/unpacked

.deps/unpacked:
	scripts/unpack-deps.sh .deps
	@touch $@
