package internal_test

import (
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

// mayLink lists the modules that each program links, on any system. Each adds to its size, and to what its users must
// trust, so a new one is a decision.
var mayLink = map[string]string{
	"brunt": `
		charm.land/lipgloss/v2 filippo.io/edwards25519 github.com/PuerkitoBio/goquery github.com/andybalholm/brotli
		github.com/andybalholm/cascadia github.com/bufbuild/protocompile github.com/cespare/xxhash/v2
		github.com/charmbracelet/colorprofile github.com/charmbracelet/ultraviolet github.com/charmbracelet/x/ansi
		github.com/charmbracelet/x/term github.com/charmbracelet/x/termios github.com/charmbracelet/x/windows
		github.com/clipperhouse/displaywidth github.com/clipperhouse/uax29/v2 github.com/getkin/kin-openapi
		github.com/go-openapi/jsonpointer github.com/go-openapi/swag/jsonname github.com/go-sql-driver/mysql
		github.com/google/pprof github.com/inconshreveable/mousetrap github.com/jackc/pgpassfile
		github.com/jackc/pgservicefile github.com/jackc/pgx/v5 github.com/klauspost/compress
		github.com/lucasb-eyer/go-colorful github.com/mattn/go-runewidth github.com/muesli/cancelreader
		github.com/munnerz/goautoneg github.com/nats-io/nats.go github.com/nats-io/nkeys github.com/nats-io/nuid
		github.com/pandatix/go-abnf github.com/prometheus/client_model github.com/prometheus/common
		github.com/prometheus/procfs github.com/redis/go-redis/v9 github.com/rivo/uniseg
		github.com/santhosh-tekuri/jsonschema/v6 github.com/spf13/cobra github.com/spf13/pflag
		github.com/theory/jsonpath github.com/tidwall/gjson github.com/tidwall/match github.com/tidwall/pretty
		github.com/xo/terminfo go.uber.org/atomic go.yaml.in/yaml/v4 golang.org/x/crypto golang.org/x/exp
		golang.org/x/net golang.org/x/sync golang.org/x/sys golang.org/x/term golang.org/x/text
		google.golang.org/genproto/googleapis/api google.golang.org/genproto/googleapis/rpc google.golang.org/protobuf
		mvdan.cc/sh/v3`,
	"brunt-gateway": `
		github.com/MicahParks/jwkset github.com/beorn7/perks github.com/cespare/xxhash/v2 github.com/go-logr/logr
		github.com/go-logr/stdr github.com/golang-jwt/jwt/v5 github.com/google/uuid github.com/maypok86/otter/v2
		github.com/munnerz/goautoneg github.com/pandatix/go-abnf github.com/prometheus/client_golang
		github.com/prometheus/client_model github.com/prometheus/common github.com/prometheus/procfs
		github.com/redis/go-redis/v9 github.com/spf13/pflag go.opentelemetry.io/auto/sdk go.opentelemetry.io/otel
		go.opentelemetry.io/otel/exporters/otlp/otlptrace go.opentelemetry.io/otel/log go.opentelemetry.io/otel/metric
		go.opentelemetry.io/otel/sdk go.opentelemetry.io/otel/trace go.opentelemetry.io/proto/otlp go.uber.org/atomic
		go.yaml.in/yaml/v4 golang.org/x/net golang.org/x/sync golang.org/x/sys golang.org/x/text golang.org/x/time
		google.golang.org/grpc google.golang.org/protobuf`,
}

func TestEachProgramLinksOnlyItsModules(t *testing.T) {
	for program, list := range mayLink {
		allowed := strings.Fields(list)
		linked := linkedModules(t, "../cmd/"+program)
		for _, module := range linked {
			if !slices.Contains(allowed, module) {
				t.Errorf("%s must not link %s", program, module)
			}
		}
		for _, module := range allowed {
			if !slices.Contains(linked, module) {
				t.Errorf("%s no longer links %s; remove it from the list", program, module)
			}
		}
	}
}

func linkedModules(t *testing.T, program string) (modules []string) {
	for _, system := range []string{"linux", "darwin", "windows"} {
		list := exec.Command("go", "list", "-deps", "-f", "{{with .Module}}{{if not .Main}}{{.Path}}{{end}}{{end}}", program)
		list.Env = append(os.Environ(), "GOOS="+system)
		output, err := list.Output()
		if err != nil {
			t.Fatalf("go list: %v", err)
		}
		modules = append(modules, strings.Fields(string(output))...)
	}
	slices.Sort(modules)
	return slices.Compact(modules)
}
