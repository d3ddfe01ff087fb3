package model

import (
	"cmp"
	"math"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
	"github.com/brunt-dev/brunt/internal/evidence"
	"github.com/brunt-dev/brunt/internal/sqltext"
)

// Server is a database that brunt could see inside.
type Server struct {
	*evidence.Database
	// Healthy is the same server in the healthy step, or nil.
	Healthy *evidence.Database
	// Queries has one for each statement, the busiest first.
	Queries []*Query
	// Work is its cores, or its sessions' time if those are unknown. It is nil if it ran nothing.
	Work *Resource

	costs map[*Call]float64
}

// Name is "PostgreSQL", or the like.
func (s *Server) Name() string { return golang.DependencyName(nil, s.Protocol) }

// String adds the address.
func (s *Server) String() string { return s.Name() + " at " + s.Address }

// Busy is the mean number of its sessions that ran a statement.
func (s *Server) Busy() float64 {
	var busy float64
	for _, q := range s.Queries {
		busy += q.Busy
	}
	return busy
}

// QueryOf returns the query with that text, or nil.
func (s *Server) QueryOf(statement string) *Query {
	key := sqltext.Key(statement)
	for _, q := range s.Queries {
		if q.key == key {
			return q
		}
	}
	return nil
}

// Join says how a statement was traced to the code that sent it.
type Join string

// The ways to join a statement to a call, from the surest down.
const (
	// JoinExact means that the hooks saw the call send that text.
	JoinExact Join = "exact"
	// JoinLikely means that only one call fits its count and its time, and JoinPossible that this call fits best.
	JoinLikely   Join = "likely"
	JoinPossible Join = "possible"
)

// Query is a statement or a command as its server saw it, with the calls that sent it.
type Query struct {
	*evidence.Statement
	Server *Server
	// Healthy is the same statement in the healthy step, or nil.
	Healthy *evidence.Statement
	// Senders is empty if no call was joined to it. The costliest is first.
	Senders []*Call
	Join    Join
	// Foreign says that another client of the server sends it.
	Foreign bool

	key string
}

// Rate is how often it runs, a second, or zero if that is unknown.
func (q *Query) Rate() float64 {
	if q.Calls > 0 {
		return q.Calls
	}
	var rate float64
	for _, call := range q.Senders {
		rate += call.Commands
	}
	return rate
}

// Work is the mean number of sessions that it would keep busy if it never waited for a lock or for a core. That comes
// from the healthy step where calls are counted, since an overload stretches long statements more than short ones.
func (q *Query) Work() float64 {
	loaded := q.Busy - q.Waits.Lock
	if h := q.Healthy; h != nil && h.Calls > 0 && q.Calls > 0 {
		return min(loaded, (h.Busy-h.Waits.Lock)/h.Calls*q.Calls)
	}
	return loaded / q.Server.stretch()
}

// stretch is how many times longer computing takes than it would with a core to itself, if that can be told.
func (s *Server) stretch() float64 {
	var computing float64
	for _, q := range s.Queries {
		computing += q.Waits.CPU
	}
	return max(Ratio(computing, s.Cores), 1)
}

// Each is the server's time for one call without a queue, or zero if calls were not counted.
func (q *Query) Each() float64 { return Ratio(q.Work(), q.Rate()) }

// Share is its part of the server's work.
func (q *Query) Share() float64 {
	var total float64
	for _, other := range q.Server.Queries {
		total += other.Work()
	}
	return Ratio(q.Work(), total)
}

// IsBackground reports whether it is sent outside requests, or by another client.
func (q *Query) IsBackground() bool {
	return q.Foreign || len(q.Senders) > 0 && q.Senders[0].Background
}

// Has matches the demands that are the query's, or its calls', on any resource.
func (q *Query) Has(d *Demand) bool {
	return d.Query == q || d.Call != nil && d.Call.Query == q && !d.Connects
}

// QueryPerRequest is how often a query runs for each request, or zero if that is unknown. It prefers the healthy step,
// since in an overload calls run ahead of the requests that finish.
func (m *Model) QueryPerRequest(q *Query) float64 {
	switch {
	case m.Rateless:
		return 0
	case q.Healthy != nil && q.Healthy.Calls > 0 && !q.IsBackground():
		return q.Healthy.Calls / m.Healthy.Rate
	case q.Calls > 0:
		return q.Calls / m.Loaded.Rate
	}
	var sum float64
	for _, call := range q.Senders {
		sum += m.PerRequest(call)
	}
	return sum
}

// ServerOf returns the server that a call goes to, or nil if brunt did not see inside it.
func (m *Model) ServerOf(call *Call) *Server {
	if call.Query != nil {
		return call.Query.Server
	}
	for _, other := range m.Loaded.Calls {
		if other.Dependency == call.Dependency && other.Query != nil {
			return other.Query.Server
		}
	}
	return nil
}

func (m *Model) joinQueries() {
	for i := range m.Loaded.Databases {
		s := &Server{Database: &m.Loaded.Databases[i], Healthy: m.healthyDatabase(&m.Loaded.Databases[i])}
		healthy := map[string]*evidence.Statement{}
		if s.Healthy != nil {
			for j, statement := range s.Healthy.Statements {
				healthy[sqltext.Key(statement.Text)] = &s.Healthy.Statements[j]
			}
		}
		for j, statement := range s.Statements {
			key := sqltext.Key(statement.Text)
			s.Queries = append(s.Queries, &Query{
				Statement: &s.Statements[j],
				Server:    s,
				Healthy:   healthy[key],
				key:       key,
			})
		}
		m.Servers = append(m.Servers, s)
	}
	for _, call := range m.Loaded.Calls {
		m.joinByText(call)
	}
	for _, s := range m.Servers {
		for _, q := range s.Queries {
			q.Foreign = q.Senders == nil && m.runsWithoutLoad(q)
		}
		m.joinByFigures(s)
		m.weighSenders(s)
		for _, q := range s.Queries {
			slices.SortStableFunc(q.Senders, func(a, b *Call) int { return cmp.Compare(s.costs[b], s.costs[a]) })
		}
	}
}

// weighSenders gives each call its cost to a server. A Redis command has the same name whatever the size of its value,
// so there a call counts for what it takes beyond the cheapest frequent one: in time, and in the client's CPU.
func (m *Model) weighSenders(s *Server) {
	var calls []*Call
	for _, q := range s.Queries {
		if !golang.WaitsByDesign(q.Text) {
			calls = append(calls, q.Senders...)
		}
	}
	s.costs = map[*Call]float64{}
	if s.Protocol != evidence.ProtocolRedis {
		for _, call := range calls {
			s.costs[call] = call.Busy
		}
		return
	}
	timeOf := func(call *Call) float64 { return call.UnloadedEach() * call.RoundTrips }
	coresOf := func(call *Call) float64 {
		return m.Loaded.Profile.Sum(func(sample *Sample) bool { return sample.Call == call })
	}
	for _, measure := range []func(*Call) float64{timeOf, coresOf} {
		var amounts Ranking[*Call]
		cheapest := math.Inf(1)
		for _, call := range calls {
			amounts.Add(call, measure(call))
			if call.RoundTrips*s.Seconds >= thresholds.FrequentCalls {
				cheapest = min(cheapest, amounts.Of(call)/call.RoundTrips)
			}
		}
		for _, call := range calls {
			usual := 0.0
			if !math.IsInf(cheapest, 1) {
				usual = thresholds.SoleShare * cheapest * call.RoundTrips
			}
			s.costs[call] += Ratio(amounts.Of(call)-usual, amounts.Total)
		}
	}
}

func (m *Model) healthyDatabase(loaded *evidence.Database) *evidence.Database {
	if m.Healthy == nil {
		return nil
	}
	for i, d := range m.Healthy.Databases {
		if d.Protocol == loaded.Protocol && d.Address == loaded.Address {
			return &m.Healthy.Databases[i]
		}
	}
	return nil
}

// runsWithoutLoad reports whether a query ran about as much before brunt's load as during it, or in the healthy step.
func (m *Model) runsWithoutLoad(q *Query) bool {
	if q.Calls > 0 && q.IdleCalls >= thresholds.UnloadedCallShare*q.Calls {
		return true
	}
	if q.IdleBusy > 0 && q.IdleCalls == 0 && q.IdleBusy >= thresholds.UnloadedBusyShare*q.Busy {
		return true
	}
	isCounted := q.Healthy != nil && q.Healthy.Calls*q.Server.Seconds >= thresholds.FrequentCalls
	return isCounted && q.IdleCalls > 0 && q.Calls <= q.Healthy.Calls &&
		m.Loaded.Rate >= thresholds.Slowdown*m.Healthy.Rate
}

// joinByText goes by what the hooks saw a call send. The address can't decide, since a pooler or a proxy may be
// between.
func (m *Model) joinByText(call *Call) {
	key := sqltext.Key(call.Statement)
	if key == "" {
		return
	}
	isCut := len(call.Statement) >= thresholds.CutStatementBytes || strings.HasSuffix(call.Statement, "...")
	var best *Query
	bestDistance := math.Inf(1)
	for _, s := range m.Servers {
		if s.Protocol != call.Protocol || m.goesToAnother(call, s) {
			continue
		}
		for _, q := range s.Queries {
			matches := q.key == key || isCut && sharesStart(q.key, key) || q.Cut && sharesStart(key, q.key)
			// Of statements that differ only after the cut, it is the one whose time is nearest.
			if distance := logDistance(q.Busy, call.Busy); matches && (best == nil || distance < bestDistance) {
				best, bestDistance = q, distance
			}
		}
	}
	if best != nil {
		call.Query, best.Senders, best.Join = best, append(best.Senders, call), JoinExact
	}
}

// sharesStart allows for the last word of a start having been cut.
func sharesStart(whole, start string) bool {
	return strings.HasPrefix(whole, start[:max(len(start)-thresholds.CutWordBytes, len(start)/2)])
}

// goesToAnother reports whether a call's address belongs to another server that the user named.
func (m *Model) goesToAnother(call *Call, s *Server) bool {
	isOther := func(other *Server) bool { return other != s && other.Address == call.Address }
	return call.Address != s.Address && slices.ContainsFunc(m.Servers, isOther)
}

func logDistance(a, b float64) float64 {
	const tiny = 1e-9
	return math.Abs(math.Log((a + tiny) / (b + tiny)))
}

// joinByFigures is for calls whose statements are unknown. A call takes at least as long as its statement, and is made
// as often. The statements with the most time choose first.
func (m *Model) joinByFigures(s *Server) {
	for _, q := range s.Queries {
		if q.Senders != nil || q.Foreign || q.Busy < thresholds.MinJoinedShare*s.Busy() {
			continue
		}
		var fitting Ranking[*Call]
		for _, call := range m.Loaded.Calls {
			if call.Query == nil && call.Statement == "" && call.Protocol == s.Protocol && fits(q, call) {
				fitting.Add(call, 1/(thresholds.JoinNoise+mismatch(q, call)))
			}
		}
		best := fitting.Top()
		if best.Key == nil {
			continue
		}
		best.Key.Query, q.Senders, q.Join = q, []*Call{best.Key}, JoinPossible
		if best.Amount >= thresholds.LikelyJoinShare*fitting.Total {
			q.Join = JoinLikely
		}
	}
}

func fits(q *Query, call *Call) bool {
	isCounted := q.Calls > 0 && call.RoundTrips > 0
	if isCounted && logDistance(q.Calls, call.RoundTrips) > math.Log(thresholds.JoinRateRatio) {
		return false
	}
	return call.Busy >= q.Busy/thresholds.JoinTimeRatio
}

func mismatch(q *Query, call *Call) float64 {
	distance := logDistance(q.Busy, call.Busy)
	if q.Calls > 0 && call.RoundTrips > 0 {
		// A count is far surer than a time.
		const weightOfCount = 3
		distance += weightOfCount * logDistance(q.Calls, call.RoundTrips)
	}
	return distance
}

// Bulk returns the statement that most of a server's output is for, and the bytes of each of its replies. For Redis
// that is the one with the costliest call, or else the one with the most time. It returns nil if replies are small.
func (s *Server) Bulk() (*Query, float64) {
	var waits, work Ranking[*Query]
	for _, q := range s.Queries {
		if len(q.Senders) > 0 {
			waits.Add(q, s.costs[q.Senders[0]])
		}
		work.Add(q, q.Busy)
	}
	q := cmp.Or(waits.Top().Key, work.Top().Key)
	if s.Protocol != evidence.ProtocolRedis {
		q = work.Top().Key
	}
	if q == nil {
		return nil, 0
	}
	rate := q.Rate()
	if len(q.Senders) > 0 && q.Senders[0].RoundTrips > 0 {
		rate = min(rate, q.Senders[0].RoundTrips)
	}
	if each := Ratio(s.SentBytes, rate); each >= thresholds.LargeReplyBytes &&
		s.SentBytes >= thresholds.BulkBytesPerSecond {
		return q, each
	}
	return nil, 0
}
