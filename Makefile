PREFIX ?= /usr/local
GO ?= go
LINT_VERSION := v2.16.0
GOTESTSUM_VERSION := v1.13.0
PEERS := duckdb-cli=1.5.1 python-duckdb=1.5.1 polars=1.44.2

# One static binary, in the tests too.
export CGO_ENABLED := 0

.PHONY: build test test-avx512 lint bench bench-engine soak demo install clean

build:
	$(GO) build -trimpath -o bin/allot ./cmd/allot

# gotestsum is go test, but it ends with a list of the tests that skipped, and why.
test:
	$(GO) run gotest.tools/gotestsum@$(GOTESTSUM_VERSION) --format standard-quiet -- -count=1 -timeout 15m ./...

# The kernels' AVX-512 level under an emulator, for a processor that lacks it. The script says what it needs.
test-avx512:
	.ci/fetch-kernel
	engine/kernel/asm/test-avx512

lint: bin/golangci-lint-$(LINT_VERSION)
	$(GO) vet ./...
	GOOS=darwin $(GO) vet ./cmd/... ./client/...
	$(GO) mod tidy -diff
	$< run ./...

bench:
	$(GO) test -run '^$$' -bench . -cpu 1 -benchtime 3s ./scheduler
	$(GO) test -p 1 -run '^$$' -bench . ./internal/... ./e2e/...
	$(MAKE) bench-engine

# bench/README.md has the flags, such as BENCH='--rows 1m --parts warm'.
bench-engine: build bin/peers
	$(GO) run ./bench $(BENCH)

# SEED=0 draws a new seed, which a failure prints.
SEED ?= 0
HISTORIES ?= 20000
soak:
	$(GO) test -count=1 -timeout 0 ./scheduler -rapid.seed=$(SEED) -rapid.checks=$(HISTORIES)

demo: build
	bin/allot demo

install: build
	install -D -m 0755 bin/allot "$(DESTDIR)$(PREFIX)/bin/allot"
	install -d "$(DESTDIR)$(PREFIX)/share/bash-completion/completions"
	bin/allot completion bash >"$(DESTDIR)$(PREFIX)/share/bash-completion/completions/allot"

clean:
	rm -rf bin

bin/golangci-lint-$(LINT_VERSION):
	GOBIN="$(CURDIR)/bin" $(GO) install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
	mv bin/golangci-lint $@

bin/peers:
	micromamba create --yes --quiet --prefix "$(CURDIR)/$@" --override-channels --channel conda-forge $(PEERS)
