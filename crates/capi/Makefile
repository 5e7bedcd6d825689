# `make install PREFIX=/usr/local` installs the header, both libraries and the pkg-config file.
PREFIX ?= /usr/local
CARGO ?= cargo
CARGO_TARGET_DIR ?= ../../target
VERSION := $(shell sed -n 's/^version = "\(.*\)"/\1/p' ../../Cargo.toml)
ROOT = $(DESTDIR)$(PREFIX)

.PHONY: build install

build:
	$(CARGO) build --release --locked --target-dir "$(CARGO_TARGET_DIR)"

install: build
	install -d "$(ROOT)/include" "$(ROOT)/lib/pkgconfig"
	install -m 644 include/wavec.h "$(ROOT)/include"
	install -m 644 "$(CARGO_TARGET_DIR)/release/libwavec.a" "$(ROOT)/lib"
	install -m 755 "$(CARGO_TARGET_DIR)/release/libwavec.so" "$(ROOT)/lib"
	sed -e 's|@PREFIX@|$(PREFIX)|' -e 's|@VERSION@|$(VERSION)|' wavec.pc.in > "$(ROOT)/lib/pkgconfig/wavec.pc"
