package golang

import (
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/evidence"
)

// Server describes the goroutines on which a server handles requests.
type Server struct {
	// Roots is the functions that those goroutines begin in.
	Roots Set
	// Idle reports whether one of them is waiting for, or reading, its next request.
	Idle func(evidence.Stack) bool
}

// http2 lists functions of the HTTP/2 implementation in each of its three homes. The copy that is bundled into
// net/http has "http2" before each type's name.
func http2(functions ...string) Set {
	var set Set
	for _, function := range functions {
		bundled := "http2" + function
		if rest, isPointer := strings.CutPrefix(function, "(*"); isPointer {
			bundled = "(*http2" + rest
		}
		set = Union(set, NewSet(
			"net/http "+bundled, "net/http/internal/http2 "+function, "golang.org/x/net/http2 "+function,
		))
	}
	return set
}

var (
	// StreamRoots begin a goroutine for each request.
	StreamRoots = Union(
		http2("(*serverConn).runHandler", "(*serverConn).scheduleHandler", "(*serverConn).handlerDone"),
		NewSet(
			"google.golang.org/grpc (*Server).serveStreams",
			"github.com/quic-go/quic-go/http3 (*Server).handleConn (*Server).handleRequest",
		),
	)
	// BackgroundRead is the goroutine that net/http starts beside each HTTP/1.1 request.
	BackgroundRead = NewSet("net/http (*connReader).backgroundRead (*connReader).startBackgroundRead")
	// AbortRead is net/http's wait for that goroutine to end.
	AbortRead = NewSet("net/http (*connReader).abortPendingRead")
	// FinishRequest is where net/http sends the rest of an HTTP/1.1 response.
	FinishRequest = NewSet("net/http (*response).finishRequest")
	// ConnectionLoop serves one connection of fasthttp or Hertz, which write a response without a frame of their own.
	ConnectionLoop = NewSet(
		"github.com/valyala/fasthttp (*Server).serveConn*",
		"github.com/cloudwego/hertz/pkg/protocol/http1 Server.Serve (*Server).Serve",
	)
	// HubWorker is where kit/hub's goroutines begin. They end when they have nothing to do.
	// The released kit calls their pool a crew.
	HubWorker = NewSet("github.com/brunt-dev/brunt/kit/hub (*workerPool).* (*crew).*")
	// Accept is the wait for a connection in the kernel.
	Accept = NewSet("net (*netFD).accept")

	// Inbound is I/O on the connection that the request came in by. Look for it with IsInbound.
	inbound = Union(
		NewSet(
			"net/http (*connReader).* checkConnErrorWriter.* (*response).* (*chunkWriter).*",
			"google.golang.org/grpc/internal/transport (*http2Server).*",
			"github.com/brunt-dev/brunt/kit/hub (*Conn).flushBlocking",
		),
		http2("(*responseWriter).*", "(*responseWriterState).*", "(*requestBody).*"),
	)
	// Flush sends part of a response, as a stream does.
	Flush = Union(
		NewSet("net/http (*response).Flush*", "google.golang.org/grpc (*serverStream).SendMsg"),
		http2("(*responseWriter).Flush*"),
	)
	// StreamReceive is a gRPC handler's wait for its client's next message.
	StreamReceive = NewSet("google.golang.org/grpc (*serverStream).RecvMsg")
	// WebSocket is any WebSocket library.
	WebSocket = NewSet(
		"github.com/gorilla/websocket", "github.com/coder/websocket/...", "nhooyr.io/websocket/...",
		"golang.org/x/net/websocket", "github.com/gobwas/ws/...", "github.com/fasthttp/websocket",
	)
	// NextMessage is where a WebSocket's goroutine waits for its client to say something.
	NextMessage = NewSet(
		"github.com/gorilla/websocket (*Conn).advanceFrame", "github.com/fasthttp/websocket (*Conn).advanceFrame",
		"github.com/coder/websocket (*Conn).readFrameHeader", "nhooyr.io/websocket (*Conn).readFrameHeader",
		"github.com/gobwas/ws ReadHeader", "github.com/gobwas/ws/wsutil (*Reader).NextFrame",
		"golang.org/x/net/websocket hybiFrameReaderFactory.*",
	)

	// handlers is where net/http hands a request to the program.
	handlers = Union(
		NewSet("net/http serverHandler.ServeHTTP HandlerFunc.ServeHTTP (*ServeMux).ServeHTTP"),
		http2("(*serverConn).runHandler"),
	)
	// http2Connection serves a whole connection. Under h2c.NewHandler that is within ServeHTTP.
	http2Connection = http2("(*serverConn).serve", "(*serverConn).readPreface")
	betweenRequests = NewSet(
		"net/http (*connReader).Read (*conn).closeWriteAndWait", "crypto/tls (*Conn).HandshakeContext",
	)
	grpcStream = NewSet("google.golang.org/grpc (*Server).handleStream")
	serveLoops = NewSet(
		"net/http (*Server).Serve", "google.golang.org/grpc (*Server).Serve",
		"github.com/valyala/fasthttp (*Server).Serve acceptConn",
	)

	// dispatchers call a program's handlers and middleware.
	dispatchers = NewSet(
		"net/http HandlerFunc.ServeHTTP (*ServeMux).ServeHTTP serverHandler.ServeHTTP",
		"github.com/gin-gonic/gin (*Context).Next", "github.com/valyala/fasthttp (*Server).serveConn*",
		"github.com/labstack/echo/... (*Echo).*", "github.com/gofiber/fiber/... (*App).* (*Ctx).Next (*DefaultCtx).Next",
		"github.com/go-chi/chi/... (*Mux).* (*ChainHandler).*", "github.com/gorilla/mux (*Router).ServeHTTP",
		"github.com/julienschmidt/httprouter (*Router).*", "connectrpc.com/connect NewUnaryHandler* (*Handler).*",
		"github.com/cloudwego/hertz/pkg/app (*RequestContext).Next",
	)
)

// Servers lists the servers whose goroutines brunt knows.
var Servers = []Server{
	{
		Roots: Union(NewSet("net/http (*conn).serve (*Server).Serve.*"), StreamRoots.of("grpc", false)),
		Idle: func(stack evidence.Stack) bool {
			return http2Connection.In(stack) || !handlers.In(stack) && betweenRequests.In(stack)
		},
	},
	{
		Roots: NewSet("github.com/valyala/fasthttp (*workerPool).getCh (*workerPool).workerFunc"),
		Idle: func(stack evidence.Stack) bool {
			if !ConnectionLoop.In(stack) {
				return true
			}
			return OwnIndex(stack) < 0 && IsDescriptorIO(stack) && !IsSocketWrite(stack)
		},
	},
	{
		Roots: Union(
			NewSet("google.golang.org/grpc (*Server).serverWorker (*Server).initServerWorkers.*"),
			StreamRoots.of("grpc", true),
		),
		Idle: func(stack evidence.Stack) bool { return !grpcStream.In(stack) },
	},
	{Roots: HubWorker, Idle: func(evidence.Stack) bool { return false }},
}

// of returns the patterns whose package's last element is, or is not, the name.
func (s Set) of(name string, wanted bool) Set {
	return slices.DeleteFunc(slices.Clone(s), func(p pattern) bool {
		return strings.HasSuffix(p.path, "/"+name) != wanted
	})
}

// ServerOf returns the server in the list whose goroutines begin in root, or nil.
func ServerOf(servers []Server, root string) *Server {
	for i := range servers {
		if servers[i].Roots.Has(root) {
			return &servers[i]
		}
	}
	return nil
}

// ExactRoot is the set of one goroutine's root function.
func ExactRoot(root string) Set {
	path, name := Split(root)
	return Set{{path: path, function: withoutTypeArguments(name)}}
}

// InHandler reports whether the stack is beneath a handler of net/http's.
func InHandler(stack evidence.Stack) bool { return handlers.In(stack) && !http2Connection.In(stack) }

// IsInbound reports whether the stack is moving the bytes of the request that it serves, or of its response.
func IsInbound(stack evidence.Stack) bool {
	// A response may be copied straight from an upstream's body, and then the wait is for the upstream.
	i := inbound.Index(stack)
	return i >= 0 && ClientOf(stack[:i]) == nil
}

// InAccept reports whether a server is asking its listener for a connection.
func InAccept(stack evidence.Stack) bool {
	serving := serveLoops.Index(stack)
	return serving > 0 && strings.HasSuffix(stack[serving-1].Func, ".Accept")
}

// IsDispatcher reports whether the function calls a program's handlers: it is a router's, or a gRPC stub.
func IsDispatcher(function string) bool {
	return dispatchers.Has(function) || isGRPCStub(function)
}

func isGRPCStub(function string) bool {
	if !strings.Contains(function, "_Handler") {
		return false
	}
	_, name := Split(Enclosing(function))
	return strings.HasPrefix(name, "_") && strings.HasSuffix(name, "_Handler")
}

// HandlerFrames returns the stack as far as the innermost dispatcher. What lies further out is middleware.
func HandlerFrames(stack evidence.Stack) evidence.Stack {
	own := max(OwnIndex(stack), 0)
	for i := own + 1; i < len(stack); i++ {
		if IsDispatcher(stack[i].Func) {
			return stack[:i]
		}
	}
	return stack
}

// HandlerName names the innermost function of the user's that a router called, or returns "". It is what a route is
// called when its pattern is not known.
func HandlerName(stack evidence.Stack) string {
	frames := HandlerFrames(stack)
	if len(frames) == len(stack) {
		return ""
	}
	own := OwnFrames(frames)
	if len(own) == 0 {
		return ""
	}
	// Closures that only wrap another lead to the named function that is the handler.
	outermost := len(own) - 1
	i := outermost
	for i > 0 && IsClosure(own[i].Func) {
		i--
	}
	if outermost-i < 2 || IsClosure(own[i].Func) {
		i = outermost
	}
	return ShortName(strings.TrimSuffix(own[i].Func, "-fm"))
}
