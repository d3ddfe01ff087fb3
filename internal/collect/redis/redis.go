// Package redis reads the command statistics, the CPU time and the slow log of a Redis or Valkey server. It sends only
// INFO and SLOWLOG GET, and keeps no key or value.
package redis

import (
	"context"
	"errors"
	"strconv"
	"strings"

	goredis "github.com/redis/go-redis/v9"
	"github.com/redis/go-redis/v9/logging"
	"github.com/redis/go-redis/v9/maintnotifications"

	"github.com/brunt-dev/brunt/internal/collect/database"
	"github.com/brunt-dev/brunt/internal/evidence"
	"github.com/brunt-dev/brunt/internal/redact"
)

// slowLogEntries is as many as a server keeps by default.
const slowLogEntries = 128

// Server implements database.Server.
type Server struct {
	options *goredis.Options
	client  *goredis.Client // nil until it connects
	// lastSlowID is of the latest entry of the slow log that has been read.
	lastSlowID int64
}

// New takes a redis://, rediss:// or unix:// URL, or a host and a port. It does not connect.
func New(url string) (*Server, error) {
	url = strings.TrimSpace(url)
	if url != "" && !strings.Contains(url, "://") {
		url = "redis://" + url
	}
	options, err := goredis.ParseURL(url)
	if err != nil {
		// The library's message would repeat the text, which may hold a password.
		return nil, errors.New("write it as redis://:PASSWORD@HOST:6379, with %-escapes for any @ / : ? or # in the password")
	}
	options.DB, options.Protocol, options.DisableIdentity = 0, 2, true
	options.PoolSize, options.MinIdleConns, options.DialerRetries = 1, 0, 1
	options.DialTimeout, options.ReadTimeout, options.MaxRetries = database.ResponseTimeout, database.ResponseTimeout, -1
	options.MaintNotificationsConfig = &maintnotifications.Config{Mode: maintnotifications.ModeDisabled}
	return &Server{options: options, lastSlowID: -1}, nil
}

// Protocol implements database.Server.
func (s *Server) Protocol() string { return evidence.ProtocolRedis }

// Address implements database.Server.
func (s *Server) Address() string { return s.options.Addr }

// Database implements database.Server.
func (s *Server) Database() string { return "" }

// AddSecrets implements database.Server.
func (s *Server) AddSecrets(secrets *redact.Secrets) { secrets.Add(s.options.Password) }

// Close implements database.Server.
func (s *Server) Close() {
	if s.client != nil {
		s.client.Close()
		s.client = nil
	}
}

// Connect implements database.Server.
func (s *Server) Connect(ctx context.Context) (database.Facts, error) {
	if s.client == nil {
		logging.Disable() // The library would write its failures to the terminal.
		s.client = goredis.NewClient(s.options)
	}
	info, err := s.client.InfoMap(ctx, "server").Result()
	return database.Facts{Version: info["Server"]["redis_version"]}, err
}

// Counters implements database.Server.
func (s *Server) Counters(ctx context.Context, _ bool) (database.Counters, error) {
	ctx = context.WithoutCancel(ctx)
	info, err := s.client.InfoMap(ctx, "all").Result()
	if err != nil {
		return database.Counters{}, err
	}
	stats, clients, cpu := info["Stats"], info["Clients"], info["CPU"]
	counters := database.Counters{
		Statements: map[string]database.StatementCounters{},
		CPUSeconds: number(cpu["used_cpu_sys"]) + number(cpu["used_cpu_user"]),
		SentBytes:  number(stats["total_net_output_bytes"]),
		Reads:      number(stats["total_reads_processed"]),
		Connections: evidence.Connections{
			Peak:    number(clients["connected_clients"]),
			Limit:   number(clients["maxclients"]),
			Setting: "maxclients",
			Refused: number(stats["rejected_connections"]),
		},
	}
	longest := s.readSlowLog(ctx)
	for field, values := range info["Commandstats"] {
		name := strings.ToUpper(strings.ReplaceAll(strings.TrimPrefix(field, "cmdstat_"), "|", " "))
		verb, _, _ := strings.Cut(name, " ")
		if verb == "INFO" || verb == "SLOWLOG" {
			continue
		}
		command := database.StatementCounters{Text: database.Text{Normalized: name}, LongestSeconds: longest[verb]}
		for pair := range strings.SplitSeq(values, ",") {
			switch key, value, _ := strings.Cut(pair, "="); key {
			case "calls":
				command.Calls = number(value)
			case "usec":
				command.Seconds = number(value) / 1e6
			}
		}
		counters.Statements[name] = command
	}
	return counters, nil
}

// readSlowLog returns each command's longest time since the last read. A user who may not read the log gets nothing.
func (s *Server) readSlowLog(ctx context.Context) map[string]float64 {
	entries, _ := s.client.SlowLogGet(ctx, slowLogEntries).Result()
	longest := map[string]float64{}
	since := s.lastSlowID
	for _, entry := range entries {
		s.lastSlowID = max(s.lastSlowID, entry.ID)
		if entry.ID > since && len(entry.Args) > 0 {
			verb := strings.ToUpper(entry.Args[0])
			longest[verb] = max(longest[verb], entry.Duration.Seconds())
		}
	}
	return longest
}

func number(text string) float64 {
	value, _ := strconv.ParseFloat(text, 64)
	return value
}
