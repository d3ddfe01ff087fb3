package golang

import "testing"

func TestASetMatchesWholeNames(t *testing.T) {
	set := NewSet("net/http (*conn).serve (*response).*", "github.com/redis/go-redis/... NewClient", "encoding/xml")
	for function, want := range map[string]bool{
		"net/http.(*conn).serve": true, "net/http.(*conn).serve.func1": true, "net/http.(*conn).serveFile": false,
		"net/http.(*response).Flush": true, "net/http/httptest.(*conn).serve": false,
		"github.com/redis/go-redis/v9.NewClient": true, "github.com/redis/go-redis-extra.NewClient": false,
		"encoding/xml.Marshal": true, "encoding/xmlish.Marshal": false, "app/encoding/xml.Marshal": false,
	} {
		if set.Has(function) != want {
			t.Errorf("%s: not %v", function, want)
		}
	}
}

func TestAHandlerIsNamedThroughItsAdapters(t *testing.T) {
	for stack, want := range map[string]string{
		"main.load; main.getUser; main.private.func1; main.open.func1": "main.getUser",
		"main.load; main.routes.func1":                                 "main.routes.func1",
		"main.load; main.getUser":                                      "main.getUser",
	} {
		if got := HandlerName(stackOf(stack + "; net/http.HandlerFunc.ServeHTTP")); got != want {
			t.Errorf("%s: %s", stack, got)
		}
	}
}

func TestARequestLoggerIsLoggingButNotWhatItCalls(t *testing.T) {
	for _, c := range []struct{ logger, next string }{
		{"github.com/gin-gonic/gin.LoggerWithConfig.func1", "github.com/gin-gonic/gin.(*Context).Next"},
		{"github.com/labstack/echo/v4/middleware.LoggerWithConfig.func2.1", "github.com/labstack/echo/v4.(*Echo).add.func1"},
		{"github.com/gofiber/fiber/v3/middleware/logger.New.func3", "github.com/gofiber/fiber/v3.(*DefaultCtx).Next"},
	} {
		if LoggerIndex(stackOf("os.(*File).Write; "+c.logger)) != 1 || IsLogging(stackOf("main.handle; "+c.next+"; "+c.logger)) {
			t.Errorf("%s and its handler were not told apart", c.logger)
		}
	}
}

func TestAPackageNamedAfterAFormatIsNoEncoder(t *testing.T) {
	for _, stubs := range []string{"protobuf/orders", "bson", "cbor", "msgpack", "yaml"} {
		stack := stackOf("crypto/sha256.Sum256; main.hash; a.io/shop/" + stubs + "._Orders_Get_Handler /app/orders.pb.go")
		if s, found := SerializationOf(stack); found {
			t.Errorf("%s was taken for %s", stubs, s.Format)
		}
	}
	if s, _ := SerializationOf(stackOf("google.golang.org/protobuf/proto.Unmarshal; main.load")); s.Format != "protobuf" || !s.Decoding {
		t.Errorf("got %+v", s)
	}
}

func TestOnlyTheTracersOwnWorkIsObserving(t *testing.T) {
	for stack, want := range map[string]bool{
		"sync.(*Mutex).Lock; main.get; runtime/trace.WithRegion; main.handle": false,
		"runtime.tracebackPCs; runtime.Callers; log/slog.Info; main.handle":   false,
		"main.work; runtime/pprof.Do; main.handle":                            false,
		"runtime.traceStack; runtime.traceLocker.GoPark; runtime.park_m":      true,
		"runtime/trace.Log; brunthook.Call; database/sql.(*DB).queryDC":       true,
		"runtime/pprof.profileWriter":                                         true,
	} {
		if IsObserver(stackOf(stack)) != want {
			t.Errorf("%s: not %v", stack, want)
		}
	}
}

func TestAnHTTP2HandlerIsNotInboundIO(t *testing.T) {
	for _, c := range []struct{ handler, write string }{
		{"net/http.(*http2serverConn).runHandler", "net/http.(*http2responseWriter).Write"},
		{"net/http/internal/http2.(*serverConn).runHandler", "net/http/internal/http2.(*responseWriter).Write"},
		{"golang.org/x/net/http2.(*serverConn).runHandler", "golang.org/x/net/http2.(*responseWriter).Write"},
	} {
		if IsInbound(stackOf("database/sql.(*DB).Query; main.get; "+c.handler)) || !IsInbound(stackOf(c.write+"; main.get; "+c.handler)) {
			t.Errorf("beneath %s, a query and a write were not told apart", c.handler)
		}
		if ServerOf(Servers, c.handler) == nil {
			t.Errorf("%s serves no requests", c.handler)
		}
	}
}

func TestEachClientsPoolIsKnown(t *testing.T) {
	for stack, want := range map[string]string{
		"runtime.selectgo; database/sql.(*DB).conn; database/sql.(*DB).query": "the database",
		"runtime.selectgo; golang.org/x/sync/semaphore.(*Weighted).Acquire; github.com/jackc/puddle/v2.(*Pool[...]).acquire; github.com/jackc/pgx/v5/stdlib.connector.Connect; database/sql.(*DB).conn": "PostgreSQL",
		"sync.(*Cond).Wait; github.com/redis/rueidis.(*pool).Acquire":                    "Redis",
		"sync.(*Cond).Wait; github.com/valkey-io/valkey-go.(*pool).Acquire":              "Redis",
		"runtime.selectgo; github.com/valyala/fasthttp.(*HostClient).AcquireConn":        "the HTTP upstream",
		"runtime.selectgo; github.com/go-pg/pg/v10/internal/pool.(*ConnPool).waitTurn":   "PostgreSQL",
		"runtime.selectgo; github.com/ClickHouse/clickhouse-go/v2.(*clickhouse).acquire": "ClickHouse",
	} {
		if pool := PoolOf(stackOf(stack + "; main.get")); pool == nil || pool.Dependency != want {
			t.Errorf("%s: %+v, want %s", stack, pool, want)
		}
	}
}
