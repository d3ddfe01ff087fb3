# Arguments for bench/, such as BENCH='-rounds 5 plain tls'.
BENCH ?=
# Arguments for clinic/, such as CLINIC='-record set1 ledger'.
CLINIC ?=
TESTFLAGS ?=
FUZZTIME ?= 10s

.PHONY: build test race lint bench bench-kit bench-hub bench-hello bench-match bench-wallet bench-faults clinic fuzz

build:
	CGO_ENABLED=0 go build -o bin/ ./cmd/...

# Most tests wait more than they compute.
test:
	go test -parallel 8 $(TESTFLAGS) ./...
	go -C browsertest test $(TESTFLAGS) ./...
	go -C examples test $(TESTFLAGS) ./...

# Watching these libraries' arithmetic would take minutes.
UNRACED = -gcflags='github.com/decred/...=-race=false' -gcflags='modernc.org/...=-race=false -N -l'

race:
	go test -race -parallel 8 $(TESTFLAGS) ./internal/load/... ./internal/chaos ./internal/fleet ./internal/scenario/script/... ./internal/observe/... ./internal/experiment/... ./internal/target/... ./internal/store/... ./internal/report/... ./internal/gateway ./kit/...
	go -C examples test -race $(UNRACED) -skip 'Kills|Identical|Fuzz' $(TESTFLAGS) ./chat ./match ./wallet ./wallet/ledger

lint:
	test -z "$$(gofmt -l . | tee /dev/stderr)"
	go vet ./...
	staticcheck ./...
	set -e; for module in browsertest clinic/services examples bench/kit; do (cd $$module && go vet ./... && staticcheck ./...); done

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

clinic: build
	go run ./clinic $(CLINIC)

fuzz:
	set -e; for module in . examples; do for package in $$(go -C $$module list ./...); do \
		for target in $$(go -C $$module test -list '^Fuzz' $$package | grep '^Fuzz'); do \
			go -C $$module test -run '^$$' -fuzz "^$$target\$$" -fuzztime $(FUZZTIME) $$package; \
		done; \
	done; done
