PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
DATADIR ?= $(PREFIX)/share

HEADERS := server/wdsmock.h client/wdsclient.h contract/wdscontract.h
NAMES := wdsmock wdsclient
DROP_INS := $(addprefix docs/examples/,conftest.py wds-test.ts WdsTest.cs)
CMAKE_FILES := wdsmock-config.cmake wdsmock-config-version.cmake
CMAKE_FOLDER = $(DESTDIR)$(LIBDIR)/cmake/wdsmock
DIST := wdsmock-$(VERSION)
comma := ,

# Outside /usr the loader may not find the libraries by itself.
RPATH := $(if $(filter /usr,$(PREFIX)),, -Wl$(comma)-rpath$(comma)$${libdir})

# $1: the name; $2: what it is; $3: the libraries that it links.
define pkg_config_file
printf '%s\n' 'libdir=$(LIBDIR)' 'includedir=$(INCLUDEDIR)' '' 'Name: $1' \
	'Description: $2 for Web Data Source' 'Version: $(VERSION)' \
	'Cflags: -I$${includedir}' 'Libs: -L$${libdir} -l$1$(RPATH)' \
	'Libs.private: $(strip $3)' >"$(DESTDIR)$(LIBDIR)/pkgconfig/$1.pc"
endef

.PHONY: install uninstall dist deb

install: all
	install -D -t "$(DESTDIR)$(BINDIR)" $(NAMES:%=$(BUILD)/%)
	install -D -m 644 -t "$(DESTDIR)$(INCLUDEDIR)" $(HEADERS)
	install -D -m 644 -t "$(DESTDIR)$(LIBDIR)" $(NAMES:%=$(BUILD)/lib%.a) $(NAMES:%=$(BUILD)/lib%.so.$(VERSION))
	cp -P $(NAMES:%=$(BUILD)/lib%.so) $(NAMES:%=$(BUILD)/lib%.so.$(ABI)) "$(DESTDIR)$(LIBDIR)"
	install -D -m 644 -t "$(DESTDIR)$(DATADIR)/man/man1" $(NAMES:%=docs/man/%.1)
	install -D -m 644 -t "$(DESTDIR)$(DATADIR)/man/man3" $(NAMES:%=docs/man/lib%.3)
	install -D -m 644 -t "$(DESTDIR)$(DATADIR)/wdsmock" fixtures/fixture.schema.json $(DROP_INS)
	install -d "$(DESTDIR)$(LIBDIR)/pkgconfig" "$(CMAKE_FOLDER)"
	@for file in $(CMAKE_FILES); do \
		sed $(foreach name,LIBDIR INCLUDEDIR VERSION ABI,-e 's|@$(name)@|$($(name))|') \
			packaging/$$file.in >"$(CMAKE_FOLDER)/$$file" || exit; \
	done
	@$(call pkg_config_file,wdsmock,A mock server,$(SERVER_LIBS))
	@$(call pkg_config_file,wdsclient,A client,$(CLIENT_LIBS))

uninstall:
	rm -f $(foreach header,$(notdir $(HEADERS)),"$(DESTDIR)$(INCLUDEDIR)/$(header)")
	rm -f $(foreach name,$(NAMES),"$(DESTDIR)$(BINDIR)/$(name)" "$(DESTDIR)$(LIBDIR)/pkgconfig/$(name).pc" \
		$(foreach suffix,a so so.$(ABI) so.$(VERSION),"$(DESTDIR)$(LIBDIR)/lib$(name).$(suffix)") \
		"$(DESTDIR)$(DATADIR)/man/man1/$(name).1" "$(DESTDIR)$(DATADIR)/man/man3/lib$(name).3")
	rm -rf "$(DESTDIR)$(DATADIR)/wdsmock" "$(CMAKE_FOLDER)"

dist:
	@mkdir -p $(BUILD)
	tar -czf $(BUILD)/$(DIST).tar.gz --transform 's|^|$(DIST)/|' --sort=name --owner=0 --group=0 \
		--exclude=__pycache__ --exclude=node_modules \
		.ci .clang-format .clang-tidy .dockerignore .gitattributes .github .gitignore Dockerfile LICENSE Makefile \
		CHANGELOG.md README.md client contract db docs fixtures install.mk packaging ruff.toml server tests util

deb:
	@.ci/install build deb
	@rm -rf $(BUILD)/deb
	@umask 022 && $(SUBMAKE) -s install DESTDIR=$(BUILD)/deb/debian/wdsmock PREFIX=/usr \
		LIBDIR=/usr/lib/$$(dpkg-architecture -q DEB_HOST_MULTIARCH)
	@packaging/deb $(BUILD)/deb $(VERSION) $(ABI)
