# Arguments for bench/, such as BENCH='-rounds 5 plain tls'.
BENCH ?=
# Arguments for clinic/, such as CLINIC='-record set1 ledger'.
CLINIC ?=
# Arguments for clinic/layered, such as ACCURACY='-prove shop'.
ACCURACY ?=
# For dist, such as PLATFORMS=linux/amd64 VERSION=v1.2.0. By default it builds all, and asks git.
PLATFORMS ?=
VERSION ?=
# Arguments for bench/soak, such as SOAK='-for 5m'.
SOAK ?=
TESTFLAGS ?=
FUZZTIME ?= 10s

.PHONY: build dist test test-install race lint bench bench-kit bench-hub bench-hello bench-match bench-wallet bench-faults accuracy clinic soak fuzz

build:
	CGO_ENABLED=0 go build -trimpath -o bin/ ./cmd/...

dist:
	rm -rf dist
	go run ./tools/dist -version '$(VERSION)' $(PLATFORMS)

# Most tests wait more than they compute.
test:
	go test -parallel 8 $(TESTFLAGS) ./...
	go -C browsertest test $(TESTFLAGS) ./...
	go -C examples test $(TESTFLAGS) ./...

# Installs the last commit in each documented way, and follows the tutorial. It needs Linux.
test-install:
	go test -tags install -run Install -timeout 30m $(TESTFLAGS) ./doctest

# Watching this library's arithmetic would take minutes. Leave out no package that uses sync.Map or atomic.Pointer, as SQLite's
# driver does: the linker may give its unwatched copy of their code to the whole program, and the detector then reports false races.
UNRACED = -gcflags='github.com/decred/...=-race=false'

race:
	go test -race -parallel 8 $(TESTFLAGS) ./internal/load/... ./internal/chaos ./internal/fleet ./internal/scenario/script/... ./internal/collect/... ./internal/experiment/... ./internal/target/... ./internal/store/... ./internal/report/... ./internal/gateway ./kit/...
	go -C examples test -race $(UNRACED) -skip 'Kills|Identical|Fuzz' $(TESTFLAGS) ./chat ./match ./wallet ./wallet/ledger

lint:
	! gofmt -l . | grep .
	go vet ./...
	staticcheck ./...
	go vet -tags install ./doctest
	staticcheck -tags install ./doctest
	set -e; for module in browsertest clinic/services clinic/apps/* examples bench/kit; do (cd $$module && go vet ./... && staticcheck ./...); done

bench: build
	go run ./bench $(BENCH)

bench-kit: build
	go -C bench/kit run . $(BENCH)

bench-hub: build
	go -C examples build -o ../bin/ ./chat
	go -C bench/kit run ./hub $(BENCH)

bench-hello bench-match bench-wallet: bench-%: build
	go -C examples build -o ../bin/ ./$*
	go run ./bench/cases $(BENCH) $*

bench-faults: build
	go -C examples build -o ../bin/ ./match
	go run ./bench/cases $(BENCH) faults

accuracy: build
	go run ./clinic/layered $(ACCURACY)

clinic: build
	go run ./clinic $(CLINIC)

soak: build
	go run ./bench/soak $(SOAK)

fuzz:
	set -e; for module in . examples; do for package in $$(go -C $$module list ./...); do \
		for target in $$(go -C $$module test -list '^Fuzz' $$package | grep '^Fuzz'); do \
			go -C $$module test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) $$package; \
		done; \
	done; done
