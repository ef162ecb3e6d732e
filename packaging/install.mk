# Installing, and the Debian package. The JVM agent is inside the program.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
DATADIR ?= $(PREFIX)/share
SYSCONFDIR ?= $(if $(filter /usr,$(PREFIX)),/etc,$(PREFIX)/etc)
SYSTEMDDIR ?= $(PREFIX)/lib/systemd/system
ZSHDIR ?= $(DATADIR)/zsh/site-functions
VERSION := $(shell sed -n 's/.* VERSION "\(.*\)"/\1/p' user/base/version.h)

SETTINGS := $(DESTDIR)$(SYSCONFDIR)/default/jitprof
DOCDIR := $(DESTDIR)$(DATADIR)/doc/jitprof
# SOURCE:DESTINATION
TEMPLATES := packaging/jitprof.1:$(DATADIR)/man/man1/jitprof.1 \
	packaging/jitprof.bash:$(DATADIR)/bash-completion/completions/jitprof \
	packaging/jitprof.zsh:$(ZSHDIR)/_jitprof \
	packaging/jitprof.service:$(SYSTEMDDIR)/jitprof.service \
	packaging/jitprof.sysusers:$(PREFIX)/lib/sysusers.d/jitprof.conf
FILL_IN := sed -e 's|@BINDIR@|$(BINDIR)|' -e 's|@SYSCONFDIR@|$(SYSCONFDIR)|' \
	-e 's|@DATADIR@|$(DATADIR)|' -e 's|@VERSION@|$(VERSION)|'

.PHONY: install uninstall deb

# Only a first install gets settings: newer ones could rename the services in stored profiles.
install: $(BUILD)/jitprof
	[ -e "$(SETTINGS)" ] || [ -e "$(DESTDIR)$(SYSTEMDDIR)/jitprof.service" ] || \
		install -D -m 600 packaging/jitprof.default "$(SETTINGS)"
	install -D $< "$(DESTDIR)$(BINDIR)/jitprof"
	set -e; for pair in $(TEMPLATES); do \
		$(FILL_IN) "$${pair%:*}" | install -D -m 644 /dev/stdin "$(DESTDIR)$${pair#*:}"; \
	done
	install -D -m 644 -t "$(DOCDIR)" README.md CHANGELOG.md LICENSE
	install -D -m 644 -t "$(DOCDIR)/docs" docs/*.md docs/*.png
	install -D -m 644 -t "$(DOCDIR)/docs/internals" docs/internals/*.md

# Settings that have been edited stay, and so do recorded windows.
uninstall:
	rm -f "$(DESTDIR)$(BINDIR)/jitprof"
	for pair in $(TEMPLATES); do rm -f "$(DESTDIR)$${pair#*:}"; done
	rm -rf "$(DOCDIR)"
	! cmp -s packaging/jitprof.default "$(SETTINGS)" || rm "$(SETTINGS)"

deb:
	packaging/install-packages build deb $(CROSS_TOOLS)
	$(MAKE) $(IN_PARALLEL) all
	rm -rf $(BUILD)/deb
	umask 022 && $(MAKE) --no-print-directory install DESTDIR=$(BUILD)/deb/debian/jitprof \
		PREFIX=/usr SYSTEMDDIR=/lib/systemd/system ZSHDIR=/usr/share/zsh/vendor-completions
	$(DEB_ENVIRONMENT) packaging/make-deb $(BUILD)/deb $(VERSION) $(DEBIAN_ARCH) \
		$(abspath $(BUILD))/jitprof_$(VERSION)_$(DEBIAN_ARCH).deb
	$(GIVE_BACK)
