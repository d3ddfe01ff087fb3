package golang

import "github.com/brunt-dev/brunt/internal/evidence"

// Client describes a library that calls a dependency.
type Client struct {
	// Dependency is what it calls, in words: "the database".
	Dependency string
	// Protocol is the protocol that the evidence records for this client's calls, or empty.
	Protocol string
	// Frames is the library at work.
	Frames Set
	// PoolWaits is where it waits for a free connection, and Setting is how that pool is sized.
	PoolWaits Set
	Setting   string
	// IdleSetting is how it is told to keep more idle connections.
	IdleSetting string
	// Streams says that its pool is the streams of one HTTP/2 connection.
	Streams bool
}

// The clients that other code refers to.
var (
	// SQL is database/sql, whatever the driver beneath it.
	SQL = &Client{
		Dependency: "the database", Protocol: evidence.ProtocolSQL,
		Frames:    NewSet("database/sql"),
		PoolWaits: NewSet("database/sql (*DB).conn"),
		Setting:   "db.SetMaxOpenConns, with SetMaxIdleConns to match", IdleSetting: "db.SetMaxIdleConns",
	}
	// PGX is pgx with its own pool.
	PGX = &Client{
		Dependency: "PostgreSQL", Protocol: evidence.ProtocolPostgres,
		Frames:    NewSet("github.com/jackc/pgx/...", "github.com/jackc/pgconn/...", "github.com/jackc/puddle/..."),
		PoolWaits: NewSet("github.com/jackc/puddle/..."),
		Setting:   "MaxConns in the pgxpool config (pool_max_conns in the URL)", IdleSetting: "MinConns and MaxConnLifetime",
	}
	// HTTP is net/http's transport.
	HTTP = &Client{
		Dependency: "the HTTP upstream", Protocol: evidence.ProtocolHTTP,
		Frames: Union(
			NewSet("net/http (*Transport).* (*persistConn).* (*bodyEOFSignal).*"),
			http2("(*ClientConn).*", "transportResponseBody.*", "(*Transport).*"),
		),
		PoolWaits:   NewSet("net/http (*Transport).getConn"),
		Setting:     "MaxConnsPerHost of the http.Transport, with MaxIdleConnsPerHost to match",
		IdleSetting: "MaxIdleConnsPerHost of the http.Transport",
	}
)

// clients is in order of precedence: a driver runs beneath database/sql.
var clients = []*Client{
	SQL,
	PGX,
	{
		Dependency: "PostgreSQL", Protocol: evidence.ProtocolPostgres,
		Frames:    NewSet("github.com/go-pg/pg/..."),
		PoolWaits: NewSet("github.com/go-pg/pg/... (*ConnPool).waitTurn"), Setting: "PoolSize in the go-pg options",
	},
	{
		Dependency: "Redis", Protocol: evidence.ProtocolRedis,
		Frames: NewSet("github.com/redis/go-redis/...", "github.com/go-redis/redis/..."),
		PoolWaits: NewSet(
			"github.com/redis/go-redis/... (*ConnPool).waitTurn", "github.com/go-redis/redis/... (*ConnPool).waitTurn",
		),
		Setting: "PoolSize in the go-redis options", IdleSetting: "MaxIdleConns in the go-redis options",
	},
	{
		Dependency: "Redis", Protocol: evidence.ProtocolRedis,
		Frames:    NewSet("github.com/gomodule/redigo/redis"),
		PoolWaits: NewSet("github.com/gomodule/redigo/redis (*Pool).waitVacantConn"),
		Setting:   "MaxActive of the redigo pool", IdleSetting: "MaxIdle of the redigo pool",
	},
	{
		Dependency: "Redis", Protocol: evidence.ProtocolRedis,
		Frames:    NewSet("github.com/redis/rueidis/...", "github.com/valkey-io/valkey-go/..."),
		PoolWaits: NewSet("github.com/redis/rueidis (*pool).Acquire", "github.com/valkey-io/valkey-go (*pool).Acquire"),
		Setting:   "BlockingPoolSize in the client's options",
	},
	{
		Dependency: "Memcached", Frames: NewSet("github.com/bradfitz/gomemcache/memcache"),
		IdleSetting: "MaxIdleConns of the client",
	},
	{
		Dependency: "MongoDB", Frames: NewSet("go.mongodb.org/mongo-driver/... (*pool).* (*connection).* Operation.*"),
		PoolWaits: NewSet("go.mongodb.org/mongo-driver/... (*pool).checkOut"), Setting: "MaxPoolSize in the client options",
	},
	{
		Dependency: "Cassandra",
		Frames:     NewSet("github.com/gocql/gocql", "github.com/apache/cassandra-gocql-driver/..."),
	},
	{
		Dependency: "ClickHouse", Frames: NewSet("github.com/ClickHouse/clickhouse-go/..."),
		PoolWaits: NewSet("github.com/ClickHouse/clickhouse-go/... (*clickhouse).acquire"),
		Setting:   "MaxOpenConns in the ClickHouse options", IdleSetting: "MaxIdleConns in the ClickHouse options",
	},
	{
		Dependency: "Kafka",
		Frames: NewSet(
			"github.com/IBM/sarama", "github.com/Shopify/sarama", "github.com/twmb/franz-go/...",
			"github.com/segmentio/kafka-go/...",
		),
	},
	{Dependency: "NATS", Frames: NewSet("github.com/nats-io/nats%2ego", "github.com/nats-io/nats.go/jetstream")},
	{Dependency: "RabbitMQ", Frames: NewSet("github.com/rabbitmq/amqp091-go", "github.com/streadway/amqp")},
	{
		Dependency: "the gRPC upstream",
		Frames:     NewSet("google.golang.org/grpc (*ClientConn).* (*clientStream).*"),
		PoolWaits:  NewSet("google.golang.org/grpc/internal/transport (*http2Client).NewStream"),
		Setting:    "MaxConcurrentStreams", Streams: true,
	},
	{
		Dependency: "the HTTP upstream", Protocol: evidence.ProtocolHTTP,
		Frames:    NewSet("github.com/valyala/fasthttp (*HostClient).* (*PipelineClient).*"),
		PoolWaits: NewSet("github.com/valyala/fasthttp (*HostClient).acquireConn (*HostClient).AcquireConn"),
		Setting:   "MaxConnsPerHost of the fasthttp client",
	},
	HTTP,
}

// drivers tell which database is beneath database/sql.
var drivers = []struct {
	protocol string
	frames   Set
}{
	{
		evidence.ProtocolPostgres,
		Union(PGX.Frames, NewSet("github.com/lib/pq", "github.com/uptrace/bun/driver/pgdriver")),
	},
	{evidence.ProtocolMySQL, NewSet("github.com/go-sql-driver/mysql")},
}

var (
	// callsDriver is where database/sql calls a driver, which may live in the user's own tree.
	callsDriver = NewSet("database/sql ctxDriver* (*Rows).nextLocked")
	// AwaitsRowsOrTx is the goroutine that lasts as long as an open Rows or Tx with a context.
	AwaitsRowsOrTx = NewSet("database/sql (*Rows).awaitDone (*Tx).awaitDone")
	// Mapper is a library that builds statements for database/sql, and fills structs from their rows.
	Mapper = NewSet(
		"gorm.io/...", "github.com/jinzhu/gorm", "github.com/jmoiron/sqlx/...", "entgo.io/ent/...",
		"github.com/uptrace/bun/...", "xorm.io/...",
	)
	// ReadLoop and WriteLoop are the two goroutines of an outbound HTTP/1.1 connection.
	ReadLoop  = NewSet("net/http (*persistConn).readLoop")
	WriteLoop = NewSet("net/http (*persistConn).writeLoop")
	// RoundTrip is an HTTP/1.1 call. It parks once or twice for each.
	RoundTrip = NewSet("net/http (*persistConn).roundTrip")
	// Retrier is a library that calls a function again when it fails.
	Retrier = NewSet(
		"github.com/cenkalti/backoff/...", "github.com/avast/retry-go/...", "github.com/sethvargo/go-retry",
		"github.com/hashicorp/go-retryablehttp", "k8s.io/client-go/util/retry",
	)
	// Select is a goroutine parked in a select statement.
	Select = NewSet("runtime selectgo")

	// waitsOncePerCall is where a call that another goroutine sends parks for its response.
	waitsOncePerCall = Union(
		http2("(*ClientConn).roundTrip", "(*ClientConn).RoundTrip"), callsDriver,
		NewSet(
			"google.golang.org/grpc/internal/transport (*ClientStream).waitOnHeader (*Stream).waitOnHeader",
			"github.com/redis/rueidis (*pipe).Do (*pipe).DoMulti", "github.com/valkey-io/valkey-go (*pipe).Do*",
			"github.com/gocql/gocql (*Conn).exec", "github.com/nats-io/nats%2ego (*Conn).request*",
			"github.com/IBM/sarama (*syncProducer).SendMessage*", "github.com/segmentio/kafka-go (*Writer).WriteMessages",
		),
	)
	connecting = NewSet(
		"net (*Dialer).DialContext", "database/sql dsnConnector.Connect", "github.com/lib/pq (*Connector).*",
		"github.com/jackc/pgx/... Connect* connect* connector.Connect (*driverConnector).Connect",
		"github.com/jackc/puddle/... (*Pool).initResourceValue", "github.com/go-sql-driver/mysql (*connector).Connect",
		"github.com/redis/go-redis/... (*ConnPool).dialConn (*ConnPool).queuedNewConn (*baseClient).initConn",
		"github.com/gomodule/redigo/redis Dial*", "net/http (*Transport).dialConn*",
	)
	awaitsNewConnection = NewSet("github.com/jackc/puddle/... (*Pool).initResourceValue")
	disconnecting       = NewSet("net (*netFD).Close", "database/sql (*driverConn).finalClose")
	// preparing and checking are round trips that the database does not count as statements.
	preparing = NewSet(
		"database/sql ctxDriverPrepare (*driverConn).resetSession (*driverStmt).Close", "github.com/lib/pq (*conn).prepareTo",
		"github.com/jackc/pgx/... (*Conn).Prepare (*Conn).Ping (*PgConn).Ping",
	)
	beginsTransaction = NewSet(
		"database/sql (*DB).BeginTx (*DB).Conn (*Conn).BeginTx",
		"github.com/jackc/pgx/... (*Pool).BeginTx (*Conn).BeginTx", "github.com/go-pg/pg/... (*baseDB).BeginContext",
	)
	endsTransaction = NewSet(
		"database/sql (*Tx).Commit (*Tx).Rollback", "github.com/jackc/pgx/... (*dbTx).Commit (*dbTx).Rollback",
		"github.com/go-pg/pg/... (*Tx).CommitContext (*Tx).RollbackContext",
	)
	// takesConnection and returnsConnection are how a program keeps a connection for itself.
	takesConnection = NewSet(
		"github.com/jackc/pgx/... (*Pool).Acquire", "github.com/gomodule/redigo/redis (*Pool).Get (*Pool).GetContext",
	)
	returnsConnection = NewSet(
		"database/sql (*Conn).Close", "github.com/jackc/pgx/... (*Conn).Release",
		"github.com/gomodule/redigo/redis (*activeConn).Close",
	)
	// NextRow is where a loop over a result asks for the next row, and gives the connection back after the last.
	NextRow = NewSet("database/sql (*Rows).Next", "github.com/jackc/pgx/... (*poolRows).Next")
)

// ClientOf returns the library through which a stack is calling a dependency, or nil.
func ClientOf(stack evidence.Stack) *Client {
	calls := LibraryCalls(stack)
	for _, client := range clients {
		if client.Frames.In(calls) {
			return client
		}
	}
	if callsDriver.In(stack) {
		return SQL
	}
	return nil
}

// PoolOf returns the client whose pool a goroutine that is parked at the stack waits for, or nil. That is not always
// ClientOf the stack: database/sql may take its connections from a pgxpool.
func PoolOf(stack evidence.Stack) *Client {
	// A new connection is made further beneath the same function than a wait is.
	const maxDepth = 2
	calls := LibraryCalls(stack)
	waits := calls[:min(CallerIndex(stack)+maxDepth+1, len(calls))]
	for _, client := range clients {
		if client.PoolWaits.In(waits) && !awaitsNewConnection.In(waits) {
			return client
		}
	}
	return nil
}

// PoolOpening returns the client whose pool is opening a connection at this stack, or nil.
// It leaves out HTTP, because an HTTP call waits for its own new connection.
func PoolOpening(stack evidence.Stack) *Client {
	for _, client := range clients {
		if client != HTTP && client.Frames.In(stack) {
			return client
		}
	}
	return nil
}

// Uses reports whether a call with this stack holds a connection of the client's pool.
func (c *Client) Uses(stack evidence.Stack) bool {
	return c.Frames.In(LibraryCalls(stack)) || ClientOf(stack) == c
}

// CallFrames returns the stack without a driver that happens to live in the user's tree, whose frames would otherwise
// pass for the line that made the call.
func CallFrames(stack evidence.Stack) evidence.Stack {
	if i := callsDriver.Index(stack); i > OwnIndex(stack) {
		return stack[i:]
	}
	return stack
}

// ProtocolOf returns the protocol of a call through the client, which may be nil.
func ProtocolOf(client *Client, stack evidence.Stack) string {
	if client == nil {
		return ""
	}
	for _, driver := range drivers {
		if client == SQL && driver.frames.In(stack) {
			return driver.protocol
		}
	}
	return client.Protocol
}

// DependencyName puts what a call goes to in words. The client may be nil, and the protocol empty.
func DependencyName(client *Client, protocol string) string {
	switch {
	case protocol == evidence.ProtocolPostgres:
		return "PostgreSQL"
	case protocol == evidence.ProtocolMySQL:
		return "MySQL"
	case protocol == evidence.ProtocolRedis:
		return "Redis"
	case client != nil:
		return client.Dependency
	}
	return "a dependency"
}

// IsDatabase reports whether a protocol carries SQL.
func IsDatabase(protocol string) bool {
	return protocol == evidence.ProtocolSQL || protocol == evidence.ProtocolPostgres ||
		protocol == evidence.ProtocolMySQL
}

// IsConnecting reports whether the stack is opening a connection to a dependency.
func IsConnecting(stack evidence.Stack) bool { return connecting.In(stack) }

// IsDisconnecting reports whether the stack is closing a connection to a dependency.
func IsDisconnecting(stack evidence.Stack) bool {
	return disconnecting.In(stack) && ClientOf(stack) != nil
}

var (
	responseBody = NewSet("net/http (*bodyEOFSignal).Read (*bodyEOFSignal).Close")
	channelSend  = NewSet("runtime chansend1")
)

// EndsBody reports whether the stack tells an HTTP/1.1 connection that its response has been read or closed.
func EndsBody(stack evidence.Stack) bool { return responseBody.In(stack) && channelSend.In(stack) }

// IsOverhead reports whether the stack is a round trip that prepares a statement or checks a connection.
func IsOverhead(stack evidence.Stack) bool {
	return preparing.In(LibraryCalls(stack)) || IsConnecting(stack)
}

// WaitsOncePerCall reports whether a goroutine parks at the stack exactly once for each call that it makes.
func WaitsOncePerCall(stack evidence.Stack) bool {
	return waitsOncePerCall.In(stack) && !IsDescriptorIO(stack)
}

// BeginsTransaction reports whether the stack takes a connection that it will keep between statements.
func BeginsTransaction(stack evidence.Stack) bool { return beginsTransaction.In(LibraryCalls(stack)) }

// EndsTransaction reports whether the stack commits or rolls back.
func EndsTransaction(stack evidence.Stack) bool { return endsTransaction.In(LibraryCalls(stack)) }

// TakesConnection reports whether the program itself is asking a pool for a connection, to keep between calls.
func TakesConnection(stack evidence.Stack) bool { return calledByProgram(stack, takesConnection) }

// ReturnsConnection reports whether the program itself is giving back such a connection.
func ReturnsConnection(stack evidence.Stack) bool { return calledByProgram(stack, returnsConnection) }

func calledByProgram(stack evidence.Stack, functions Set) bool {
	i := OwnIndex(stack)
	return i > 0 && functions.Has(stack[i-1].Func)
}

// TransactionCallerIndex returns the place of the frame that commits or rolls back, in a stack that does.
func TransactionCallerIndex(stack evidence.Stack) int {
	return endsTransaction.LastIndex(LibraryCalls(stack)) + 1
}

// PreparesBeforeCall reports whether the stack is a round trip that comes before the hooks log its call. Beneath
// database/sql the call is logged first.
func PreparesBeforeCall(client *Client, stack evidence.Stack) bool {
	return client != SQL && IsOverhead(stack)
}

// IsAdapter reports whether a function of the user's only stands between a caller and a client library, by its name.
func IsAdapter(function string) bool {
	switch MethodName(function) {
	case "RoundTrip", "Do", "do", "Query", "QueryRow", "Exec", "QueryContext", "QueryRowContext", "ExecContext",
		"ProcessHook", "ProcessPipelineHook", "DialContext":
		return true
	}
	return false
}

// InTransaction reports whether the stack is a statement of a transaction, which takes no connection of its own.
func InTransaction(stack evidence.Stack) bool { return transactions.In(LibraryCalls(stack)) }

var transactions = NewSet("database/sql (*Tx).* (*Conn).*", "github.com/jackc/pgx/... (*dbTx).* (*Tx).*")
