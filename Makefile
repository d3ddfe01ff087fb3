# Arguments for a benchmark, such as BENCH='-rounds 5 plain tls'.
BENCH ?=
# Arguments for the accuracy suite, such as ACCURACY='-prove shop'.
ACCURACY ?=
# For dist, such as PLATFORMS=linux/amd64 VERSION=v1.2.0. By default it builds all, and asks git.
PLATFORMS ?=
VERSION ?=
# Arguments for the soak test, such as SOAK='-for 5m'.
SOAK ?=
TESTFLAGS ?=
FUZZTIME ?= 10s
MODULES = . examples test test/accuracy/services $(wildcard test/accuracy/apps/*)

.PHONY: build dist test test-commands test-packages test-modules test-install race lint bench bench-kit bench-hub bench-hello bench-match bench-wallet bench-faults accuracy accuracy-small soak fuzz

build:
	CGO_ENABLED=0 go build -trimpath -o bin/ ./cmd/...

dist:
	rm -rf dist
	go run ./tools/dist -version '$(VERSION)' $(PLATFORMS)

# A first run is mostly compiling. So the tests have no debug information, other modules' libraries are not inlined,
# and a tag leaves out Gin's MessagePack codec, which nothing here uses. The last pattern that matches a package wins.
QUICK_COMPILE ?= -tags=nomsgpack '-gcflags=all=-dwarf=false -l' -gcflags=std=-dwarf=false -gcflags=github.com/brunt-dev/brunt/...=-dwarf=false

# Most tests wait more than they compute, so more run at once than there are cores.
# go vet is left to lint, since it would check every dependency first.
GO_TEST = test -vet=off -parallel 8 $(TESTFLAGS)
PACKAGES_AT_ONCE = $(shell expr $$(getconf _NPROCESSORS_ONLN) + 1)

# Through GOFLAGS, the programs that tests build share the compiled libraries too. The packages are compiled first,
# since two go commands at once would each compile them.
test: export GOFLAGS := $(shell go env GOFLAGS) $(QUICK_COMPILE)
test:
	go list -export ./internal/cli >/dev/null
	$(MAKE) -j2 --no-print-directory test-commands test-packages test-modules

# The tests of the commands diagnose real loads, so the others give way to them.
test-commands:
	go $(GO_TEST) ./internal/cli

test-packages:
	all=$$(go list ./...) && nice go $(GO_TEST) -p $(PACKAGES_AT_ONCE) $$(echo "$$all" | grep -v '/internal/cli$$')

test-modules:
	nice go -C examples $(GO_TEST) ./...
	nice go -C test $(GO_TEST) ./...

# Installs the last commit in each documented way, and follows the tutorial. It needs Linux.
test-install:
	go -C test test -tags install -run Install -timeout 30m $(TESTFLAGS) ./docs

# Watching this library's arithmetic would take minutes. Leave out no package that uses sync.Map or atomic.Pointer, as SQLite's
# driver does: the linker may give its unwatched copy of their code to the whole program, and the detector then reports false races.
UNRACED = -gcflags='github.com/decred/...=-race=false'

race:
	go test -race -parallel 8 $(TESTFLAGS) ./internal/load/... ./internal/chaos ./internal/fleet ./internal/scenario/script/... ./internal/collect/... ./internal/experiment/... ./internal/target/... ./internal/store/... ./internal/report/... ./internal/gateway ./kit/...
	go -C examples test -race $(UNRACED) -skip 'Kills|Identical|Fuzz' $(TESTFLAGS) ./chat ./match ./wallet ./wallet/ledger

lint:
	! gofmt -l . | grep .
	set -e; for module in $(MODULES); do (cd $$module && go vet -tags install ./... && staticcheck -tags install ./...); done

# The programs in test/ run from the repository's root.
run-test-program = go -C test build -o ../bin/test/$(notdir $1) ./$1 && bin/test/$(notdir $1)

bench: build
	$(call run-test-program,bench) $(BENCH)

bench-kit: build
	$(call run-test-program,bench/kit) $(BENCH)

bench-hub: build
	go -C examples build -o ../bin/ ./chat
	$(call run-test-program,bench/hub) $(BENCH)

bench-hello bench-match bench-wallet: bench-%: build
	go -C examples build -o ../bin/ ./$*
	$(call run-test-program,bench/examples) $(BENCH) $*

bench-faults: build
	go -C examples build -o ../bin/ ./match
	$(call run-test-program,bench/examples) $(BENCH) faults

accuracy: build
	$(call run-test-program,accuracy/layered) $(ACCURACY)

accuracy-small: build
	$(call run-test-program,accuracy/small) $(ACCURACY)

soak: build
	$(call run-test-program,soak) $(SOAK)

fuzz:
	set -e; for module in . examples; do for package in $$(go -C $$module list ./...); do \
		for target in $$(go -C $$module test -list '^Fuzz' $$package | grep '^Fuzz'); do \
			go -C $$module test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) $$package; \
		done; \
	done; done
