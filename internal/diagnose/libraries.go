package diagnose

import (
	"cmp"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/observe"
)

// What the rules know about libraries. Names match by substring, so that a
// module's major version doesn't matter.

// frameworks only pass a request on to the program's own handlers.
var frameworks = []string{
	"gin-gonic/", "labstack/echo", "go-chi/", "gorilla/", "gofiber/", "valyala/fasthttp", "julienschmidt/httprouter",
	"google.golang.org/grpc", "golang.org/x/", "go.opentelemetry.io/", "prometheus/client_golang",
}

var neverTheUsers = append([]string{"github.com/jackc/", "github.com/redis/go-redis", "github.com/lib/pq.", "google.golang.org/protobuf",
	"github.com/brunt-dev/brunt/kit/", "github.com/brunt-dev/brunt/internal/wire/"}, frameworks...)

// inbound marks I/O on the connection that the request came in by.
var inbound = []string{"net/http.(*connReader).", "net/http.checkConnErrorWriter.", "net/http.(*response).", "serverConn).", ").flushBlocking"}

// client describes a library that calls a dependency.
type client struct {
	dependency string   // "the database"
	frames     []string // any of them means that the library is at work
	poolWaits  []string // where it waits for a free connection
	setting    string   // how its pool is sized
}

// streamSetting marks a client whose pool is the streams of one connection.
const streamSetting = "MaxConcurrentStreams"

// clients is in order of precedence: a driver runs beneath database/sql.
var clients = []client{
	{"the database", []string{"database/sql."}, []string{"database/sql.(*DB).conn"}, "db.SetMaxOpenConns, with SetMaxIdleConns to match"},
	{"PostgreSQL", []string{"jackc/pgx", "jackc/pgconn", "jackc/puddle"}, []string{"jackc/puddle"}, "MaxConns in the pgxpool config (pool_max_conns in the URL)"},
	{"Redis", []string{"go-redis"}, []string{"ConnPool).waitTurn"}, "PoolSize in the go-redis options"},
	{"Redis", []string{"redigo/redis."}, []string{"(*Pool).waitVacantConn"}, "MaxActive of the redigo pool"},
	{"MongoDB", []string{"mongo-driver"}, []string{"(*pool).checkOut"}, "MaxPoolSize in the client options"},
	{"the gRPC upstream", []string{"grpc.(*ClientConn).", "grpc.(*clientStream)."}, []string{"(*http2Client).NewStream"}, streamSetting},
	{
		"the HTTP upstream",
		[]string{"net/http.(*Transport).", "net/http.(*persistConn).", "net/http.(*bodyEOFSignal).", "ClientConn).roundTrip", "transportResponseBody."},
		[]string{"net/http.(*Transport).getConn"}, "MaxConnsPerHost of the http.Transport, with MaxIdleConnsPerHost to match",
	},
}

// name may be asked of a nil client, which is any that we don't know.
func (c *client) name() string {
	if c == nil {
		return "a dependency"
	}
	return c.dependency
}

// clientOf is the library that a stack is calling a dependency through, or nil.
func clientOf(stack observe.Stack) *client {
	beneath := beneathSite(stack)
	for i := range clients {
		if has(beneath, clients[i].frames...) {
			return &clients[i]
		}
	}
	// A driver in the user's own tree is still the database's.
	if has(stack, "database/sql.ctxDriver", "database/sql.(*Rows).nextLocked") {
		return &clients[0]
	}
	return nil
}

// format describes a family of encoders and decoders.
type format struct {
	name     string
	packages []string
}

var formats = []format{
	{"JSON", []string{"encoding/json", "json-iterator/go.", "goccy/go-json", "bytedance/sonic", "mailru/easyjson", "protojson.", "go-json-experiment/"}},
	{"XML", []string{"encoding/xml."}},
	{"gob", []string{"encoding/gob."}},
	{"CSV", []string{"encoding/csv."}},
	{"YAML", []string{"/yaml.", "/yaml/v", "/yaml%2e", "/go-yaml"}},
	{"protobuf", []string{"/protobuf/"}},
	{"MessagePack", []string{"/msgpack", "tinylib/msgp", "ugorji/go/codec."}},
	{"CBOR", []string{"/cbor"}},
	{"BSON", []string{"/bson"}},
}

// serializing finds the outermost call into an encoder or decoder. A user's
// MarshalJSON runs beneath that, so the site to change is the caller's.
func serializing(stack observe.Stack) (name string, decoding bool, at int) {
	// An encoder that writes to the reply is not at fault for the write.
	if has(stack, inbound...) {
		return "", false, -1
	}
	for i, frame := range slices.Backward(stack) {
		for _, f := range formats {
			if containsAny(frame.Func, f.packages) {
				return f.name, containsAny(frame.Func, []string{"Unmarshal", "Decode", "Read"}), i
			}
		}
	}
	return "", false, -1
}

var loggers = []string{"log", "log/slog", "github.com/sirupsen/logrus", "go.uber.org/zap", "go.uber.org/zap/zapcore", "github.com/rs/zerolog", "github.com/golang/glog", "k8s.io/klog/v2"}

// logging finds the outermost call into a logger, or -1.
func logging(stack observe.Stack) int {
	for i, f := range slices.Backward(stack) {
		if slices.Contains(loggers, packageOf(f.Func)) || strings.HasPrefix(f.Func, "fmt.Print") {
			return i
		}
		// Gin's logger is middleware, so all that it does is logging, except to call the next.
		if strings.Contains(f.Func, "gin.LoggerWithConfig") && (i == 0 || !strings.Contains(stack[i-1].Func, "gin.(*Context).Next")) {
			return i
		}
	}
	return -1
}

// loggingSite is the line that logs, in a stack that does. With no caller of the user's, it is the framework's own.
func loggingSite(stack observe.Stack) Site {
	at := logging(stack)
	return cmp.Or(siteOf(stack[at+1:]), librarySite(stack[at]))
}

func isFsync(stack observe.Stack) bool {
	return has(stack, "os.(*File).Sync", "syscall.Fsync", "syscall.Fdatasync", "unix.Fsync", "unix.Fdatasync")
}

const aClient, aCompressor = "a client and its pool", "a compressor"

// setups are costly things to build, which are meant to be built once.
var setups = []struct {
	thing  string
	frames []string
}{
	{"a regular expression", []string{"regexp.compile", "regexp.Compile", "regexp.MustCompile"}},
	{"a template", []string{"template.(*Template).Parse", "template.parseFiles", "html/template.escapeTemplate"}},
	{aCompressor, []string{"flate.NewWriter", "zstd.NewWriter", "zstd.NewReader", "brotli.NewWriter"}},
	{"a time zone", []string{"time.LoadLocation"}},
	{"a key or certificate", []string{"x509.ParsePKCS", "x509.ParseECPrivateKey", "tls.X509KeyPair", "AppendCertsFromPEM", "x509.SystemCertPool"}},
	{aClient, []string{"database/sql.Open", "pgxpool.New", "go-redis/v9.NewClient", "go-redis/redis/v8.NewClient", "grpc.NewClient", "grpc.Dial"}},
	{"a validator", []string{"validator/v10.New", "validator/v10.(*Validate).extractStructCache"}},
}

// settingUp names what a stack is building, or returns "".
func settingUp(stack observe.Stack) string {
	for _, s := range setups {
		if has(stack, s.frames...) {
			return s.thing
		}
	}
	return ""
}

// limiters make a request wait its turn, with no other goroutine to wake it.
var limiters = []string{"x/time/rate.", "go.uber.org/ratelimit", "juju/ratelimit"}
