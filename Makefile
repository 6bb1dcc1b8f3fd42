# Everything that is downloaded or built for the tests goes to .deps; nothing needs root.
DEPS := $(CURDIR)/.deps
VENV := $(DEPS)/venv
PYTHON ?= python3

PREFIX ?= /usr/local

.PHONY: build deps test lint clean install dist test-install browser

build:
	cargo build --release --locked

$(VENV)/bin/cmake:
	$(PYTHON) -m venv $(VENV)
	$(VENV)/bin/pip install --quiet cmake ninja

$(VENV)/requirements.txt: requirements.txt | $(VENV)/bin/cmake
	$(VENV)/bin/pip install --quiet --requirement $<
	cp $< $@

$(DEPS)/kokkos-%/lib/libkokkoscore.a: | $(VENV)/bin/cmake
	scripts/get-kokkos.sh $(DEPS) $*

browser: $(VENV)/requirements.txt
	command -v chromium >/dev/null || $(VENV)/bin/playwright install chromium

deps: browser $(VENV)/requirements.txt $(DEPS)/kokkos-3.4/lib/libkokkoscore.a $(DEPS)/kokkos-4.5/lib/libkokkoscore.a

test: build deps
	cargo test --workspace --locked
	$(VENV)/bin/pytest

install: build
	scripts/install.sh "$(or $(CARGO_TARGET_DIR),target)/release" "$(DESTDIR)$(PREFIX)"

$(VENV)/bin/cargo-zigbuild: | $(VENV)/bin/cmake
	$(VENV)/bin/pip install --quiet cargo-zigbuild ziglang

dist: $(VENV)/bin/cargo-zigbuild
	PATH="$(VENV)/bin:$$PATH" scripts/dist.sh

# Builds everything twice more, so `make test` leaves it out.
test-install: build deps dist
	$(VENV)/bin/pytest tests/install_from_scratch.py

lint: $(VENV)/requirements.txt
	cargo fmt --check
	cargo clippy --all-targets --locked -- -D warnings
	RUSTDOCFLAGS='-D warnings' cargo doc --no-deps --locked --package kokkoscope-common
	$(VENV)/bin/ruff check
	$(VENV)/bin/ruff format --check
	$(VENV)/bin/mypy
	$(VENV)/bin/shellcheck .ci/run scripts/*.sh

clean:
	rm -rf target $(DEPS)
