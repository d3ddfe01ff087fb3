package golang

import (
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/evidence"
)

var formats = []struct {
	name   string
	frames Set
}{
	{"JSON", NewSet(
		"encoding/json/...", "github.com/json-iterator/go", "github.com/goccy/go-json/...", "github.com/bytedance/sonic/...",
		"github.com/mailru/easyjson/...", "google.golang.org/protobuf/encoding/protojson",
		"github.com/go-json-experiment/json/...", "github.com/segmentio/encoding/json",
	)},
	{"XML", NewSet("encoding/xml")},
	{"gob", NewSet("encoding/gob")},
	{"CSV", NewSet("encoding/csv")},
	{"YAML", NewSet(
		"gopkg.in/yaml%2ev2", "gopkg.in/yaml%2ev3", "go.yaml.in/yaml/...", "sigs.k8s.io/yaml/...",
		"github.com/goccy/go-yaml/...",
	)},
	{"protobuf", NewSet(
		"google.golang.org/protobuf/...", "github.com/golang/protobuf/proto", "github.com/gogo/protobuf/proto",
	)},
	{"MessagePack", NewSet(
		"github.com/vmihailenco/msgpack/...", "github.com/tinylib/msgp/msgp", "github.com/ugorji/go/codec",
	)},
	{"CBOR", NewSet("github.com/fxamacker/cbor/...")},
	{"BSON", NewSet("go.mongodb.org/mongo-driver/bson/...", "go.mongodb.org/mongo-driver/v2/bson/...")},
}

// Serialization is a call into an encoder or decoder.
type Serialization struct {
	Format   string
	Decoding bool
	// Index is the place of the outermost frame of the encoder. A user's MarshalJSON runs beneath that, so the line
	// to change is its caller's.
	Index int
}

// SerializationOf reports what the stack is encoding or decoding, if anything.
func SerializationOf(stack evidence.Stack) (Serialization, bool) {
	// An encoder that writes to the response is not at fault for the write.
	if IsInbound(stack) {
		return Serialization{}, false
	}
	for i, frame := range slices.Backward(stack) {
		for _, format := range formats {
			if format.frames.Has(frame.Func) {
				return Serialization{Format: format.name, Decoding: decodes(frame.Func), Index: i}, true
			}
		}
	}
	return Serialization{}, false
}

func decodes(function string) bool {
	_, name := Split(function)
	return strings.Contains(name, "Unmarshal") || strings.Contains(name, "Decode") || strings.Contains(name, "Read")
}

var (
	loggers = NewSet(
		"log", "log/slog", "fmt Print*", "github.com/sirupsen/logrus", "go.uber.org/zap", "go.uber.org/zap/zapcore",
		"github.com/rs/zerolog", "github.com/golang/glog", "k8s.io/klog/...", "gorm.io/gorm/logger",
	)
	// requestLoggers are middleware that write their lines themselves.
	requestLoggers = NewSet(
		"github.com/gin-gonic/gin LoggerWithConfig", "github.com/labstack/echo/... LoggerWithConfig",
		"github.com/gofiber/fiber/v2/middleware/logger", "github.com/gofiber/fiber/v3/middleware/logger",
	)
	// formatsOrWrites is what a request logger calls, apart from the next handler.
	formatsOrWrites = NewSet(
		"os", "fmt", "bytes", "strconv", "strings", "time", "sync", "io", "bufio", "runtime", "encoding/json",
		"github.com/valyala/fasttemplate", "github.com/valyala/bytebufferpool", "github.com/gin-gonic/gin init",
		"github.com/mattn/go-colorable",
	)
)

// LoggerIndex returns the place of the outermost call into a logger, or -1.
func LoggerIndex(stack evidence.Stack) int {
	for i, frame := range slices.Backward(stack) {
		if loggers.Has(frame.Func) {
			return i
		}
		if requestLoggers.Has(frame.Func) && (i == 0 || formatsOrWrites.Has(stack[i-1].Func)) {
			return i
		}
	}
	return -1
}

// IsLogging reports whether the stack is within a logger.
func IsLogging(stack evidence.Stack) bool { return LoggerIndex(stack) >= 0 }

// Things that are costly to build, and that other code refers to.
const (
	SetupClient     = "a client and its pool"
	SetupCompressor = "a compressor"
)

var setups = []struct {
	thing  string
	frames Set
}{
	{"a regular expression", NewSet("regexp compile Compile* MustCompile*")},
	{"a template", NewSet(
		"text/template (*Template).Parse* parseFiles",
		"html/template (*Template).Parse* parseFiles escapeTemplate (*Template).Clone",
	)},
	{SetupCompressor, NewSet(
		"compress/flate NewWriter*", "github.com/klauspost/compress/... NewWriter* NewReader",
		"github.com/andybalholm/brotli NewWriter*",
	)},
	{"a time zone", NewSet("time LoadLocation")},
	{"a key or certificate", NewSet(
		"crypto/x509 ParsePKCS* ParseECPrivateKey (*CertPool).AppendCertsFromPEM SystemCertPool", "crypto/tls X509KeyPair",
	)},
	{SetupClient, NewSet(
		"database/sql Open*", "github.com/jackc/pgx/v5/pgxpool New NewWithConfig",
		"github.com/redis/go-redis/... NewClient",
		"github.com/go-redis/redis/... NewClient", "google.golang.org/grpc NewClient Dial*",
	)},
	{"a validator", NewSet("github.com/go-playground/validator/... New (*Validate).extractStructCache")},
	{"an HTML sanitizer's policy", NewSet("github.com/microcosm-cc/bluemonday UGCPolicy NewPolicy")},
}

// SetupOf names the costly thing that the stack is building, which is meant to be built once, or returns "".
func SetupOf(stack evidence.Stack) string {
	for _, setup := range setups {
		// A pool's constructor has closures that it calls later, for each new connection.
		i := setup.frames.LastIndex(stack)
		if i >= 0 && !(setup.thing == SetupClient && IsClosure(stack[i].Func)) {
			return setup.thing
		}
	}
	return ""
}

var (
	// PasswordHash is slow on purpose.
	PasswordHash = NewSet(
		"golang.org/x/crypto/bcrypt", "golang.org/x/crypto/argon2", "golang.org/x/crypto/scrypt",
		"golang.org/x/crypto/pbkdf2", "crypto/pbkdf2",
	)
	// Compression is a compressor at work.
	Compression = NewSet("compress/...", "github.com/klauspost/compress/...", "github.com/andybalholm/brotli/...")
	// NewSeries is a metrics library making a series for a set of labels that it had not seen.
	NewSeries = NewSet(
		"github.com/prometheus/client_golang/prometheus (*metricMap).getOrCreateMetricWith*",
		"go.opentelemetry.io/otel/sdk/metric/internal/aggregate",
		"github.com/VictoriaMetrics/metrics (*Set).GetOrCreate*", "expvar (*Map).Add* (*Map).Set",
	)
	// Scrape is a metrics library gathering and writing all its series.
	Scrape = NewSet(
		"github.com/prometheus/client_golang/prometheus (*Registry).Gather (*metricMap).Collect",
		"github.com/prometheus/common/expfmt",
	)
)
