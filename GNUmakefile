# Goals: all (the default), deps, demo, test, check-cluster, check-mpis, check-torch, check-dist, bench, fuzz, lint,
# format, clean; and from lib/package/package.mk: install, uninstall, dist, deb. See rankpipe-hacking(7).

BUILD ?= build
CFLAGS ?= -O2 -g
export MPICC ?= mpicc
WARNINGS = -Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes -Wformat=2 -Wvla $(WERROR)
ALL_CFLAGS = -std=c11 -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -pthread -Iinclude -Ilib $(WARNINGS) $(CPPFLAGS) $(CFLAGS)
PUBLIC_LIBS = -lz -ldl -lm
LIBS = $(PUBLIC_LIBS) $(BSD_LIBS)

# All cores are used unless -j is given. `make clean all` must not run both goals at once.
ifeq ($(MAKELEVEL)$(filter clean,$(MAKECMDGOALS)),0)
MAKEFLAGS += -j$(shell nproc)
endif

# $(call step,WORD) starts a command. It prints the word and the target; with V=1, the command.
SILENT := $(findstring s,$(firstword -$(MAKEFLAGS)))
step = $(if $(V)$(SILENT),,@printf '  %-5s%s\n' $(1) $(or $(2),$@) && )
Q := $(if $(V),,@)

# `make deps GOAL` installs first, and only then looks at what there is to build with.
ifneq ($(filter deps,$(MAKECMDGOALS)),)
GOALS := $(filter-out deps,$(MAKECMDGOALS))
.PHONY: deps $(GOALS)
deps:
	@test/deps.sh $(GOALS)
	$(if $(GOALS),@$(MAKE) --no-print-directory $(GOALS))
$(GOALS): deps
	@:
else

IS_GCC := $(findstring Free Software,$(shell $(CC) --version))
HAVE_MPI := $(shell command -v $(MPICC))
has_header = $(shell $(CC) $(CPPFLAGS) -E -include $(1) -x c /dev/null >/dev/null 2>&1 && echo yes)
HAVE_DW := $(call has_header,elfutils/libdwfl.h)
HAVE_DEFLATE := $(call has_header,libdeflate.h)
HAVE_ISAL := $(call has_header,isa-l/igzip_lib.h)
HAVE_YAJL := $(call has_header,yajl/yajl_parse.h)
HAVE_OTF2 := $(call has_header,otf2/OTF2_Reader.h)
# libbsd is linked statically where possible: loading it would add to each filter's start-up.
BSD_ARCHIVE := $(wildcard $(shell $(CC) -print-file-name=libbsd.a))
BSD_LIBS ?= $(or $(BSD_ARCHIVE),-lbsd)
MPI_INCLUDES = $(patsubst -I%,-isystem %,$(filter -I%,$(shell $(MPICC) -show)))

# The lists of headers name $(BUILD) itself, so they hold however that directory is spelt.
DEPENDS = -MMD -MP -MT '$$(BUILD)/$(patsubst $(abspath $(BUILD))/%,%,$(abspath $@))'
objects = $(patsubst %.c,$(BUILD)/obj/%.o,$(1))
MPI_GATHER := lib/gather/mpi_setup.c lib/gather/mpi_transport.c
DW_SOURCES := $(filter-out %/sites.c %without_libdw.c,$(wildcard lib/symbol/*.c lib/core/*.c lib/grab/*.c lib/sample/*.c lib/python/*.c lib/vars/*.c))
PROBE_SOURCES := $(wildcard lib/probe/*.c lib/wrappers/*.c)
AUTORUN_SOURCES := $(wildcard lib/autorun/*.c)
AUTORUN := $(BUILD)/lib/librankpipe-autorun.so
LIBRARY := $(BUILD)/lib/librankpipe.a
TOOLS := $(patsubst cmd/%.c,$(BUILD)/bin/%,$(wildcard cmd/*.c))
MPI_TOOLS := $(BUILD)/bin/trace-gather
BUILT_TOOLS := $(filter-out $(if $(HAVE_MPI),,$(MPI_TOOLS)),$(TOOLS))
PROBE := $(BUILD)/lib/librankpipe-probe.so
PROBE_OBJECTS := $(patsubst %.c,$(BUILD)/probe/%.o,$(PROBE_SOURCES) $(wildcard lib/shm/*.c lib/base/*.c) \
	$(addprefix lib/record/,id.c mpi_calls.c path.c rankset.c record.c))
DW_TOOLS := $(BUILD)/bin/stack-grab
HELPERS := $(patsubst %.c,$(BUILD)/%,$(wildcard test/unit/*.c test/bench/*.c test/data/*.c))
APPS := $(patsubst %.c,$(BUILD)/%,$(wildcard test/apps/*.c))
C_FILES := $(filter-out test/release-%/declarations.h,$(wildcard cmd/*.c include/*/*.h lib/*/*.[ch] test/*/*.[ch] test/*/*.cpp))
JS_FILES := $(wildcard lib/plot/web/*.js test/*/*.js)

.PHONY: all demo test check-cluster check-mpis check-torch check-dist bench fuzz lint format clean
.DELETE_ON_ERROR:
.SECONDARY: $(call objects,$(wildcard cmd/*.c))

all: $(BUILT_TOOLS)
	$(if $(HAVE_MPI),,@echo "$(MPICC) was not found, so what needs MPI is not built; make deps installs it.")

# Everything is built again once an optional library has been installed, or for another MPI.
WITH_MPI := $(BUILD)/obj/with-mpi$(subst /,_,$(HAVE_MPI))
CONFIG := $(WITH_MPI)-dw$(HAVE_DW)-deflate$(HAVE_DEFLATE)-isal$(HAVE_ISAL)-yajl$(HAVE_YAJL)-otf2$(HAVE_OTF2)
$(CONFIG):
	@mkdir -p $(@D) && rm -f $(@D)/with-* && touch $@

$(BUILD)/obj/%.o: %.c $(CONFIG)
	@mkdir -p $(@D)
	$(call step,CC,$<)$(CC) $(ALL_CFLAGS) $(DEPENDS) -c -o $@ $<

$(call objects,$(MPI_GATHER)): ALL_CFLAGS += $(MPI_INCLUDES)

$(LIBRARY): $(call objects,$(filter-out $(MPI_GATHER) $(PROBE_SOURCES) $(AUTORUN_SOURCES) $(if $(HAVE_DW),,$(DW_SOURCES)),$(wildcard lib/*/*.c)))
	@mkdir -p $(@D)
	$(call step,AR)rm -f $@ && $(AR) qcs $@ $^

$(BUILD)/bin/%: $(BUILD)/obj/cmd/%.o $(LIBRARY)
	@mkdir -p $(@D)
	$(call step,LD)$(CC) $(CFLAGS) $(LDFLAGS) -pthread -o $@ $^ $(LIBS)

ifdef HAVE_DW
ALL_CFLAGS += -DRP_HAVE_LIBDW
$(DW_TOOLS) $(BUILD)/bin/trace-run $(BUILD)/bin/trace-cat: LIBS += -ldw -lelf
else
$(DW_TOOLS): $(CONFIG)
	@mkdir -p $(@D)
	$(call step,GEN)printf '#!/bin/sh\necho "$(@F): built without libdw; install libdw-dev and build again" >&2\nexit 2\n' >$@
	$(Q)chmod +x $@
endif

ifdef HAVE_DEFLATE
ALL_CFLAGS += -DRP_HAVE_LIBDEFLATE
PUBLIC_LIBS += -ldeflate
endif

ifdef HAVE_ISAL
$(call objects,lib/run/quick_gzip.c) $(BUILD)/tidy/lib/run/quick_gzip: ALL_CFLAGS += -DRP_HAVE_ISAL
$(BUILD)/bin/trace-run: LIBS += -lisal
endif

ifdef HAVE_YAJL
ALL_CFLAGS += -DRP_HAVE_YAJL
$(BUILD)/bin/trace-cat: LIBS += -lyajl
endif

ifdef HAVE_OTF2
ALL_CFLAGS += -DRP_HAVE_OTF2
OTF2_LIBS ?= $(or $(shell pkg-config --libs otf2 2>/dev/null),-lotf2)
$(BUILD)/bin/trace-cat $(filter $(BUILD)/test/data/otf2%,$(HELPERS)): LIBS += $(OTF2_LIBS)
endif

# The assembler includes these.
$(BUILD)/obj/lib/plot/embed.o: $(wildcard lib/plot/web/*)

$(BUILD)/bin/trace-gather: $(call objects,cmd/trace-gather.c $(MPI_GATHER)) $(LIBRARY)
	@mkdir -p $(@D)
	$(call step,LD)$(MPICC) $(CFLAGS) $(LDFLAGS) -pthread -o $@ $^ $(LIBS)

# The probe is loaded into programs that have no sanitizer, and exports nothing but its entry points.
# gcc cannot flatten functions that it has merged, and its vectors of fields stall the wrappers.
PROBE_LTO := $(if $(IS_GCC),-flto=auto -fno-ipa-icf -fno-tree-slp-vectorize)
PLAIN_CFLAGS = $(filter-out -fsanitize% -fno-sanitize%,$(ALL_CFLAGS))
PROBE_CFLAGS = $(PLAIN_CFLAGS) -fPIC -fvisibility=hidden -fexceptions -ffunction-sections $(PROBE_LTO)

$(BUILD)/probe/%.o: %.c $(CONFIG)
	@mkdir -p $(@D)
	$(call step,CC,'$< (probe)')$(CC) $(PROBE_CFLAGS) $(DEPENDS) -c -o $@ $<

# Its handler must end in a tail call.
$(BUILD)/probe/lib/probe/fatal_signals.o: PROBE_CFLAGS += -O2 -fno-lto

# Its assembly statements must stay together and in order.
$(BUILD)/probe/lib/wrappers/entry_points.o: PROBE_CFLAGS += -fno-lto

$(PROBE): $(PROBE_OBJECTS)
	@mkdir -p $(@D)
	$(call step,LD)$(CC) $(PROBE_CFLAGS) $(LDFLAGS) -shared -Wl,--gc-sections,-z,defs,-z,now,-z,nodelete -o $@ $^ -ldl

# It must run before the constructors of the program's libraries, or they would run twice.
$(AUTORUN): $(patsubst %.c,$(BUILD)/probe/%.o,$(AUTORUN_SOURCES) $(wildcard lib/base/*.c))
	@mkdir -p $(@D)
	$(call step,LD)$(CC) $(PROBE_CFLAGS) $(LDFLAGS) -shared -Wl,--gc-sections,-z,defs,-z,initfirst -o $@ $^ -ldl

$(BUILD)/bin/trace-run: | $(PROBE) $(AUTORUN)

# trace-run starts with the job's LD_LIBRARY_PATH, where other versions of its libraries may lie.
RUN_RPATH ?= $(dir $(realpath $(foreach name,dw z,$(shell $(CC) -print-file-name=lib$(name).so))))
$(BUILD)/bin/trace-run: private LIBS += -Wl,--disable-new-dtags $(RUN_RPATH:%=-Wl,-rpath,%)

$(HELPERS): $(BUILD)/%: $(BUILD)/obj/%.o $(LIBRARY)
	@mkdir -p $(@D)
	$(call step,LD)$(CC) $(CFLAGS) $(LDFLAGS) -pthread -o $@ $^ $(LIBS)

# These stand for users' programs, so they are built plainly whatever CFLAGS says. gcc takes MPICH's
# MPI_STATUSES_IGNORE for an array of no elements.
$(BUILD)/test/apps/%: test/apps/%.c $(CONFIG)
	@mkdir -p $(@D)
	$(call step,CC,$<)$(MPICC) -g -O0 -D_GNU_SOURCE -pthread -Iinclude $(WARNINGS) $(if $(IS_GCC),-Wno-stringop-overflow) -o $@ $<

include lib/package/package.mk

demo: all $(BUILD)/test/apps/flow
	@test/demo.sh $(BUILD)

test: all $(HELPERS) $(APPS)
	@test/run.sh $(BUILD) $(TESTS)

check-cluster: all $(HELPERS) $(APPS)
	@JOBS=1 test/run.sh $(BUILD) test/cluster/*.bats
	@JOBS=1 $(MAKE) test BUILD=$(BUILD)/mpich MPICC=mpicc.mpich

check-mpis: all $(HELPERS) $(APPS)
	@test/mpis.sh $(BUILD) $(MPIS)

check-torch: all
	@test/run.sh $(BUILD) test/python/torch.bats

check-dist:
	@JOBS=1 test/run.sh $(BUILD) test/dist/*.bats

bench: all $(HELPERS) $(APPS)
	@test/bench/run.sh $(BUILD) $(BENCH)

fuzz: all $(HELPERS) $(APPS)
	@+test/fuzz/run.sh $(BUILD) $(FUZZ)

lint: $(patsubst %.c,$(BUILD)/tidy/%,$(filter-out test/python/%,$(filter %.c,$(C_FILES))))
	clang-format --dry-run -Werror $(C_FILES) $(JS_FILES)
	build/node/node_modules/.bin/tsc --allowJs --checkJs --strict --noEmit --target es2022 \
		--lib es2022,dom,dom.iterable lib/plot/web/*.js
	shellcheck -x .ci/run $(wildcard lib/*/*.*sh test/*.*sh test/*.bats test/*/*.*sh test/*/*.bats) test/cluster/on
	mandoc -Tlint -Wwarning man/*

$(BUILD)/tidy/%: %.c .clang-tidy $(filter %.h,$(C_FILES))
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(ALL_CFLAGS) $(MPI_INCLUDES) >$@.log 2>&1 || { cat $@.log; false; }
	@touch $@

format:
	clang-format -i $(C_FILES) $(JS_FILES)

clean:
	rm -rf $(BUILD)

-include $(wildcard $(foreach part,obj probe public,$(BUILD)/$(part)/*/*.d $(BUILD)/$(part)/*/*/*.d))
endif
