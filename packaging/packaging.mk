# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Installing, and the Debian packages. DESTDIR stages an installation in another folder.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
MANDIR ?= $(PREFIX)/share/man
DOCDIR ?= $(PREFIX)/share/doc/nnsnoop
COMPLETIONDIR ?= $(PREFIX)/share/bash-completion/completions
UNITDIR ?= $(PREFIX)/lib/systemd/system

RST2MAN ?= rst2man
MAN_SOURCES := $(wildcard Documentation/nnsnoop*.rst)
MAN_PAGES := $(MAN_SOURCES:Documentation/%.rst=$(O)/man/%.1)
# The folder keeps its shape, so that links between the pages and to their pictures hold.
DOCS := README.md $(wildcard Documentation/*.* Documentation/*/*.*)

.PHONY: man install uninstall deb

man: $(MAN_PAGES)

# Tables lose their vertical rules, which groff garbles where a table crosses a page.
$(O)/man/%.1: Documentation/%.rst
	$(Q)command -v $(RST2MAN) >/dev/null || { echo "the man pages need $(RST2MAN):" \
		"install docutils, as 'sudo scripts/setup.sh install' does" >&2; exit 1; }
	$(say) MAN $@
	$(Q)mkdir -p $(@D)
	$(Q)sed 's/^:Manual section: .*/&\n:Manual group: nnsnoop manual\n:Version: $(VERSION)/' $< | \
		$(RST2MAN) --halt=warning > $@
	$(Q)sed -i '/^|[l|]*\.$$/s/|/ /g' $@

install: $(O)/nnsnoop $(MAN_PAGES)
	$(say) INSTALL "$(DESTDIR)$(PREFIX)"
	$(Q)install -D -m 755 -t "$(DESTDIR)$(BINDIR)" $(O)/nnsnoop
	$(Q)install -D -m 644 -t "$(DESTDIR)$(MANDIR)/man1" $(MAN_PAGES)
	$(Q)for file in $(DOCS); do install -D -m 644 $$file "$(DESTDIR)$(DOCDIR)/$$file" || exit; done
	$(Q)install -D -m 644 packaging/nnsnoop.bash "$(DESTDIR)$(COMPLETIONDIR)/nnsnoop"
	$(Q)sed 's|@BINDIR@|$(BINDIR)|' packaging/nnsnoop.service.in | \
		install -D -m 644 /dev/stdin "$(DESTDIR)$(UNITDIR)/nnsnoop.service"
	$(Q)$(GIVE_BACK)

# Folders that other software shares stay.
uninstall:
	$(say) REMOVE "nnsnoop from $(DESTDIR)$(PREFIX)"
	$(Q)rm -f "$(DESTDIR)$(BINDIR)/nnsnoop" "$(DESTDIR)$(COMPLETIONDIR)/nnsnoop" \
		"$(DESTDIR)$(UNITDIR)/nnsnoop.service" $(DOCS:%="$(DESTDIR)$(DOCDIR)/%") \
		$(MAN_PAGES:$(O)/man/%="$(DESTDIR)$(MANDIR)/man1/%")
	$(Q)[ ! -d "$(DESTDIR)$(DOCDIR)" ] || find "$(DESTDIR)$(DOCDIR)" -type d -empty -delete

# Debian's tools write beside the sources, so they are given a copy, and none of our variables.
DEB_TREE := $(O)/deb/nnsnoop-$(VERSION)

deb:
	$(Q)scripts/setup.sh deb
	$(Q)grep -q '^nnsnoop ($(VERSION))' packaging/debian/changelog || \
		{ echo "packaging/debian/changelog has no entry for $(VERSION): add one" >&2; exit 1; }
	$(say) DEB $(O)/deb
	$(Q)rm -rf $(O)/deb $(O)/nnsnoop*.deb && mkdir -p $(DEB_TREE)
	$(Q)cp -R Makefile Kbuild COPYING README.md Documentation bpf kmod user packaging \
		packaging/debian $(DEB_TREE)
	$(Q)(cd $(DEB_TREE) && env -i PATH="$$PATH" DEB_BUILD_OPTIONS="noautodbgsym $(DEB_BUILD_OPTIONS)" \
		dpkg-buildpackage --build=binary --no-sign) > $(O)/deb/log 2>&1 || \
		{ tail -n 30 $(O)/deb/log >&2; exit 1; }
	$(Q)mv $(O)/deb/*.deb $(O) && ls $(O)/nnsnoop*.deb
	$(Q)$(GIVE_BACK)
