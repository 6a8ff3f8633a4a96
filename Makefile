# A thin front for CMake. `make help` lists the targets.
BUILD ?= build
PREFIX ?= /usr/local
CMAKE_FLAGS ?=
# DEPENDENCIES=no leaves the system's packages alone, for libraries that were installed some other way.
DEPENDENCIES ?= yes

export CMAKE_GENERATOR ?= Ninja
export RANKSAN_BUILD := $(abspath $(BUILD))
need = $(if $(filter no,$(DEPENDENCIES)),@:,@scripts/dependencies $(1))

# Configures every time, so that an MPI installed since the last build gets its layer.
define build
@cmake -S . -B "$(BUILD)" $(CMAKE_FLAGS) >/dev/null
@cmake --build "$(BUILD)" --target $(1)
endef

.PHONY: all demo test test-all test-aarch64 cross-compile bench lint install package clean help
.NOTPARALLEL:

all: ## build build/bin/ranksan for every MPI found
	$(call need,build)
	$(call build,all)

demo: ## check a small faulty program
	$(call need,demo)
	$(call build,all)
	@scripts/demo

test: ## run the tests; TESTS=PATH picks some
	$(call need,test)
	$(call build,all unit-tests)
	@tests/run $(TESTS)

test-all: ## also the tests that need large packages
	$(call need,test-all)
	$(call build,all unit-tests)
	@RANKSAN_TEST_ALL=1 tests/run $(TESTS)

test-aarch64: ## build for AArch64, and run tests under qemu; TESTS=PATH picks some
	$(call need,test-aarch64)
	@CMAKE_FLAGS="$(CMAKE_FLAGS)" scripts/aarch64/test $(TESTS)

cross-compile: ## only compile for AArch64
	$(call need,cross-compile)
	$(call build,generator)
	@CMAKE_FLAGS="$(CMAKE_FLAGS)" scripts/aarch64/cross-compile

bench: ## time ranksan beside native runs, Memcheck and AddressSanitizer; BENCH=ARGS goes to bench/run
	$(call need,bench)
	$(call build,all)
	@bench/run $(BENCH)

lint: ## check format, clang-tidy, shellcheck, mypy and flake8
	$(call need,lint)
	$(call build,all)
	@scripts/lint

install: all ## install under PREFIX
	cmake --install "$(BUILD)" --prefix "$(PREFIX)"

package: ## make a relocatable tarball and a .deb in build/packages
	$(call need,package)
	$(call build,all)
	@if command -v micromamba >/dev/null; then \
	  scripts/portable-build "$(BUILD)/portable" && RANKSAN_PORTABLE="$(BUILD)/portable" scripts/package; \
	else \
	  echo "Without micromamba the tarball needs this machine's glibc, and holds only this build's layers." >&2; \
	  scripts/package; \
	fi

clean: ## remove the build tree
	rm -rf "$(BUILD)"

help:
	@sed -n 's/^\([a-z0-9-]*\):.*## /make \1\t/p' Makefile | expand -t 20
