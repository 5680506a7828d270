# The part of GNUmakefile that makes and installs what users get. Nothing that is installed knows
# PREFIX: each file finds the others from where it lies, so the whole may be moved.

PREFIX ?= /usr/local
OBJCOPY ?= objcopy
NM ?= nm
VERSION := $(shell sed -n 's/.*define RP_VERSION "\(.*\)"/\1/p' include/rankpipe/options.h)
HEADERS := $(wildcard include/rankpipe/*.h)
PUBLIC := $(BUILD)/public

# The headers show the layout of structs, so a program is bound to its minor version.
SONAME := librankpipe.so.$(basename $(VERSION))

.PHONY: install uninstall dist deb
all: $(addprefix $(PUBLIC)/,librankpipe.a $(SONAME) rankpipe.pc completion.bash)

# The users' library is one object, in which only what the public headers name stays global. The
# demangler is left out, since its dlopen would spoil a static link.
PUBLIC_CFLAGS = $(PLAIN_CFLAGS) -fPIC -fno-semantic-interposition -fno-lto
PUBLIC_SOURCES := $(filter-out %/demangle.c,$(wildcard lib/base/*.c lib/record/*.c lib/io/*.c lib/cli/*.c)) \
	lib/calltree/tree.c
# What it takes from libbsd's archive is part of that object, so that users need not link libbsd.
USERS_LIBS = $(PUBLIC_LIBS) $(filter-out %.a,$(BSD_LIBS))
PUBLIC_OBJECTS := $(patsubst %.c,$(PUBLIC)/%.o,$(PUBLIC_SOURCES))

$(PUBLIC_OBJECTS): $(PUBLIC)/%.o: %.c $(CONFIG)
	@mkdir -p $(@D)
	$(call step,CC,'$< (public library)')$(CC) $(PUBLIC_CFLAGS) $(DEPENDS) -c -o $@ $<

$(PUBLIC)/exports: $(HEADERS) $(PUBLIC_OBJECTS)
	$(call step,GEN)$(CC) -Iinclude -E -P $(HEADERS) | grep -owE '(struct |enum )?rp_\w+' >$@.named
	$(Q)$(NM) -gP --defined-only $(PUBLIC_OBJECTS) | cut -d ' ' -f 1 | grep -Fxf $@.named >$@

$(PUBLIC)/rankpipe.o: $(PUBLIC)/exports
	$(call step,LD)$(CC) -r -nostdlib -o $@ $(PUBLIC_OBJECTS) $(filter %.a,$(BSD_LIBS))
	$(Q)$(OBJCOPY) --keep-global-symbols=$< $@

$(PUBLIC)/librankpipe.a: $(PUBLIC)/rankpipe.o
	$(call step,AR)rm -f $@ && $(AR) qcs $@ $<

$(PUBLIC)/$(SONAME): $(PUBLIC)/rankpipe.o
	$(call step,LD)$(CC) $(PUBLIC_CFLAGS) $(LDFLAGS) -shared -Wl,-soname,$(SONAME),-z,defs -o $@ $< $(USERS_LIBS)

$(PUBLIC)/rankpipe.pc: lib/package/rankpipe.pc.in include/rankpipe/options.h $(CONFIG)
	@mkdir -p $(@D)
	$(call step,GEN)sed 's/@VERSION@/$(VERSION)/; s/@LIBS@/$(USERS_LIBS)/' $< >$@

$(PUBLIC)/completion.bash: lib/package/completion.bash cmd
	@mkdir -p $(@D)
	$(call step,GEN)sed 's/@TOOLS@/$(notdir $(TOOLS))/' $< >$@

# $(call files,COPY,LINK,TOOLS,PRELOADS) is all that is installed, for both goals below.
COMPLETIONS = share/bash-completion/completions
define files
$(call $(1),755,bin,$(3))
$(call $(1),644,lib,$(4) $(PUBLIC)/librankpipe.a $(PUBLIC)/$(SONAME))
$(call $(2),lib,$(SONAME),librankpipe.so)
$(call $(1),644,lib/pkgconfig,$(PUBLIC)/rankpipe.pc)
$(call $(1),644,include/rankpipe,$(wildcard include/rankpipe/*))
$(call $(1),644,share/man/man1,$(wildcard man/*.1))
$(call $(1),644,share/man/man3,$(wildcard man/*.3))
$(call $(1),644,share/man/man5,$(wildcard man/*.5))
$(call $(1),644,share/man/man7,$(wildcard man/*.7))
$(call $(1),644,share/rankpipe,$(PUBLIC)/completion.bash)
$(call $(2),$(COMPLETIONS),../../rankpipe/completion.bash,$(notdir $(3)))
endef

# Not every shell expands the ~ of PREFIX=~/opt.
home = $(if $(filter ~ ~/%,$(firstword $(1))),$(HOME)$(patsubst ~%,%,$(1)),$(1))
TO = '$(subst ','\'',$(call home,$(DESTDIR))$(call home,$(PREFIX)))'

# install -d would change the mode of a directory that is there already.
copy = umask 022 && mkdir -p $(TO)/$(2) && install -m $(1) $(3) $(TO)/$(2)
link = umask 022 && mkdir -p $(TO)/$(1) && for name in $(3); do ln -sf $(2) $(TO)/$(1)/$$name || exit; done
uncopy = for name in $(notdir $(3)); do rm -f $(TO)/$(2)/$$name || exit; done
unlink = $(call uncopy,,$(1),$(3))

# sudo resets the PATH. What was built with a module's MPI must not be redone with another, or none.
ifeq ($(filter all clean install,$(MAKECMDGOALS)),install)
ifneq ($(filter-out $(WITH_MPI)-dw%,$(wildcard $(BUILD)/obj/with-mpi_*)),)
$(error $(BUILD) was made with an MPI that is not $(or $(HAVE_MPI),found now). To keep it, give the same \
	MPICC and PATH (sudo env PATH="$$PATH" make install); to build again, make all install)
endif
endif

install: all
	$(call files,copy,link,$(BUILT_TOOLS),$(PROBE) $(AUTORUN))

uninstall:
	$(call files,uncopy,unlink,$(TOOLS),$(PROBE) $(AUTORUN))
	@rmdir $(TO)/include/rankpipe $(TO)/share/rankpipe 2>/dev/null || true

dist:
	@lib/package/tarball.sh $(BUILD) $(VERSION)

deb: all
	rm -rf $(BUILD)/deb
	$(MAKE) --no-print-directory install DESTDIR=$(BUILD)/deb/debian/rankpipe PREFIX=/usr
	@lib/package/deb.sh $(BUILD) $(VERSION)
