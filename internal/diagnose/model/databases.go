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

// A database that brunt can see inside adds three kinds of resource: its cores, the rows or tables whose locks are
// waited for, and its connections.

// workDemands divides a server's time among its queries, and each query's among the calls that sent it.
func (s *Server) workDemands() []*Demand {
	var demands []*Demand
	for _, q := range s.Queries {
		d := Demand{Query: q, Busy: q.Busy - q.Waits.Lock, Expected: q.Work(), Background: q.Foreign}
		if q.Senders == nil {
			demands = append(demands, &d)
		}
		var all float64
		for _, call := range q.Senders {
			all += call.Busy
		}
		for _, call := range q.Senders {
			share := cmp.Or(Ratio(call.Busy, all), 1/float64(len(q.Senders)))
			part := d
			part.Call = call
			part.Path = call.Path
			part.Route = call.Routes.Majority()
			part.Background = call.Background
			part.Busy, part.Expected = share*d.Busy, share*d.Expected
			demands = append(demands, &part)
		}
	}
	return demands
}

// coreDemands divides a server's cores. Each statement has its own computing, and what any call costs to receive, parse
// and answer. Connections that are opened for calls have the time that they take.
func (m *Model) coreDemands(s *Server, cores float64) []*Demand {
	overhead := thresholds.StatementOverhead
	if s.Protocol == evidence.ProtocolRedis {
		overhead = thresholds.QuickCommandSeconds
	}
	bulk, _ := s.Bulk()
	demands := s.workDemands()
	for _, d := range demands {
		q := d.Query
		own := q.Work()*Ratio(q.Waits.CPU, q.Busy-q.Waits.Lock) + overhead*q.Rate()
		if q == bulk && s.Protocol == evidence.ProtocolRedis {
			own += thresholds.SecondsPerByte * s.SentBytes
		}
		d.Busy = own * cmp.Or(Ratio(d.Expected, q.Work()), 1)
	}
	for _, d := range m.callDemands(m.Loaded.Calls) {
		switch {
		case m.ServerOf(d.Call) != s:
		case d.Connects:
			d.Busy = d.Expected
			demands = append(demands, d)
		case d.Call.Query == nil:
			d.Busy = overhead * d.Call.RoundTrips
			demands = append(demands, d)
		}
	}
	var total float64
	for _, d := range demands {
		total += d.Busy
	}
	scale := min(Ratio(cores, total), thresholds.MaxCoreScale)
	for _, d := range demands {
		d.Busy *= scale
		d.Expected, d.ServerCPU = d.Busy*m.shortfall(d.Call), true
	}
	return demands
}

// sharesMachine reports whether a server runs on the same cores as the service.
func (m *Model) sharesMachine(s *Server) bool {
	machine := m.Loaded.Machine
	return machine != nil && s.HostCores == machine.Cores &&
		math.Abs(s.HostBusy-machine.Busy) <= thresholds.SameMachineSlack*machine.Cores
}

func (m *Model) buildDatabases() []*Resource {
	var resources []*Resource
	for _, s := range m.Servers {
		if s.Busy() == 0 {
			continue
		}
		s.Work = m.buildWork(s)
		resources = append(resources, s.Work)
		resources = append(resources, m.buildRows(s)...)
	}
	return append(resources, m.buildUnnamedServers()...)
}

func (m *Model) buildWork(s *Server) *Resource {
	r := &Resource{
		Kind:   DatabaseCPU,
		ID:     "database " + s.Name() + " " + s.Address,
		Name:   s.Name() + "'s CPU",
		Server: s,
	}
	var computing, working float64
	for _, q := range s.Queries {
		computing += q.Waits.CPU
		working += q.Busy - q.Waits.Lock
	}
	isRedis := s.Protocol == evidence.ProtocolRedis
	if s.Cores == 0 || !isRedis && computing < thresholds.ComputeDominates*working {
		r.Name, r.Demands = s.Name()+"'s time", s.workDemands()
		r.sumBusy()
		r.Full = m.waitsForServer(s, r.Slowdown())
		return r
	}
	r.Servers, r.Demands = s.HostCores, m.coreDemands(s, s.Cores)
	if isRedis {
		r.Servers = 1
	}
	r.sumBusy()
	// What no statement accounts for is the server's own upkeep.
	rest := max(s.Cores-r.Busy, 0)
	hostIsFull := s.HostCores > 0 && s.HostBusy >= thresholds.CoresFull*s.HostCores && !m.sharesMachine(s)
	if hostIsFull && !isRedis {
		rest = max(s.HostBusy-r.Busy, 0)
	}
	r.Demands = append(r.Demands, &Demand{Busy: rest, Expected: rest, ServerCPU: true})
	r.sumBusy()
	isSaturated := isRedis && s.Cores >= thresholds.ProcessorsNearlyFull ||
		hostIsFull && s.Cores >= thresholds.WaitExplains*s.HostBusy
	limitsService := isSaturated && (m.Overloaded || m.hasUntracedQueue(r.Servers))
	r.Full = limitsService || m.waitsForServer(s, 1)
	return r
}

// waitsForServer judges by the server alone whether it holds back a service whose own waits can't be seen.
func (m *Model) waitsForServer(s *Server, slowdown float64) bool {
	cpuIsFull := m.Machine != nil && m.Machine.Full ||
		m.CPU != nil && m.CPU.Full && m.Loaded.Process != nil && m.OutOfCPU()
	if !m.Overloaded || m.Loaded.Seconds > 0 || cpuIsFull {
		return false
	}
	var working, longest float64
	for _, q := range s.Queries {
		working += q.Busy - q.Waits.Lock
		longest = max(longest, q.LongestSeconds)
	}
	if s.Protocol == evidence.ProtocolRedis {
		return working >= thresholds.SlowCommandShare || longest >= thresholds.BlockingSeconds
	}
	hasRequests := working >= thresholds.QueueDominates*m.Loaded.Outstanding
	// One of the connections is brunt's.
	fillsConnections := working >= thresholds.ComputeDominates*(s.Connections.Peak-1)
	hasSlowed := slowdown >= thresholds.Slowdown && working >= 1
	return working >= thresholds.MinBusySessions && (hasRequests || fillsConnections || hasSlowed)
}

// buildUnnamedServers adds the cores of the databases on this machine that brunt was not told to read.
func (m *Model) buildUnnamedServers() []*Resource {
	if m.Machine == nil {
		return nil
	}
	var resources []*Resource
	for _, protocol := range []string{evidence.ProtocolPostgres, evidence.ProtocolMySQL, evidence.ProtocolRedis} {
		isNamed := slices.ContainsFunc(m.Servers, func(s *Server) bool { return s.Protocol == protocol })
		if isNamed || m.Loaded.Machine.Servers[protocol] < thresholds.MinMeasurableCores {
			continue
		}
		name := golang.DependencyName(nil, protocol)
		r := &Resource{Kind: DatabaseCPU, ID: "database " + name, Name: name + "'s CPU", Servers: m.Machine.Servers}
		if protocol == evidence.ProtocolRedis {
			r.Servers = 1
		}
		for _, d := range m.dependencyCPU() {
			if d.Call != nil && d.Call.Protocol == protocol {
				r.Demands = append(r.Demands, d)
			}
		}
		r.sumBusy()
		if r.Busy > 0 {
			resources = append(resources, r)
		}
	}
	return resources
}

// buildRows makes a resource of each table in which statements wait for locks. Its demands are the statements that
// hold those locks, each by the waiting that it causes.
func (m *Model) buildRows(s *Server) []*Resource {
	var tables Ranking[string]
	for _, q := range s.Queries {
		if q.Waits.Lock > 0 && !q.Foreign {
			tables.Add(lockedTable(q.Text), q.Waits.Lock)
		}
	}
	var resources []*Resource
	for _, entry := range tables.Sorted() {
		if entry.Amount < thresholds.MinLockWaiters {
			break
		}
		table, waiters := entry.Key, entry.Amount
		waitsHere := func(q *Query) bool {
			return q != nil && q.Server == s && q.Waits.Lock > 0 && lockedTable(q.Text) == table
		}
		r := &Resource{
			Kind:    RowLock,
			ID:      "row " + s.Name() + " " + table,
			Name:    "the locks on " + table,
			Servers: 1,
			Server:  s,
		}
		if table == "" {
			r.ID, r.Name = "row "+s.Name(), "a lock in "+s.Name()
		}
		r.Waiters = slices.DeleteFunc(slices.Clone(s.Queries), func(q *Query) bool { return !waitsHere(q) })
		r.Wait = m.Measure(func(p *ClassifiedSpan) bool { return p.Call != nil && waitsHere(p.Call.Query) })
		utilization := utilizationOfQueue(min(s.Blocked, waiters))
		for _, q := range r.Waiters {
			r.Demands = append(r.Demands, m.holdersFor(q, utilization/waiters)...)
		}
		r.sumBusy()
		// At a low rate, a lock that is taken now and then has a short queue on average, and yet most requests in
		// flight are in it.
		holdsMostRequests := !m.Crowded() && m.Matters(r.Wait) ||
			m.Loaded.Outstanding > 0 && waiters >= thresholds.QueueDominates*m.Loaded.Outstanding
		hasQueue := waiters >= 1 || holdsMostRequests || m.Stalls() && m.Matters(r.Wait)
		r.Full = m.Overloaded && hasQueue && waiters >= thresholds.LockWaitShare*s.Busy() && m.lockMatters(s, r)
		resources = append(resources, r)
	}
	return resources
}

func lockedTable(statement string) string {
	if tables := sqltext.Parse(statement).Tables; len(tables) > 0 {
		return tables[0].Name
	}
	return ""
}

// utilizationOfQueue is how busy one server with even service times is, when anyone waits for it for that share of the
// time. It inverts the M/D/1 queue's formula.
func utilizationOfQueue(occupied float64) float64 {
	low, high := 0.0, 1.0
	for range 20 {
		middle := (low + high) / 2
		if 1-(1-middle)*math.Exp(middle) < occupied {
			low = middle
		} else {
			high = middle
		}
	}
	return high
}

// holdersFor returns a demand for each statement that keeps a query waiting.
func (m *Model) holdersFor(waiter *Query, scale float64) []*Demand {
	s := waiter.Server
	var demands []*Demand
	for i, wait := range s.LockWaits {
		if wait.Waiter == waiter.Text {
			d := m.holderOf(waiter, wait.Holder, wait.Kind)
			d.Busy, d.Expected, d.LockWait = scale*wait.Sessions, scale*wait.Sessions, &s.LockWaits[i]
			demands = append(demands, d)
		}
	}
	if demands == nil {
		d := m.holderOf(waiter, "", "row")
		d.Busy, d.Expected = scale*waiter.Waits.Lock, scale*waiter.Waits.Lock
		demands = append(demands, d)
	}
	return demands
}

// holderOf takes the statement that the server showed to hold a lock. If that is empty, the holder is a long
// transaction on the same table that the hooks saw, or else the waiter itself, as it is on a hot row.
func (m *Model) holderOf(waiter *Query, statement, kind string) *Demand {
	d := &Demand{Statement: statement}
	if statement == "" && len(waiter.Senders) > 0 {
		if blocker := m.LongestBlockerOf(waiter.Senders[0]); blocker != nil {
			d.Statement, d.Call = blocker.Call.Statement, blocker.Call
		}
	}
	switch {
	case kind == "table" && !golang.LocksTable(d.Statement):
		// A session that locked a table may have run other statements since.
		d.Statement = cmp.Or(m.tableLockerOf(waiter), d.Statement)
	case d.Statement != "":
	default:
		d.Statement = waiter.Text
	}
	d.Query = waiter.Server.QueryOf(d.Statement)
	if d.Query != nil && len(d.Query.Senders) > 0 {
		d.Call = cmp.Or(d.Call, d.Query.Senders[0])
	}
	// A statement that is quick and rare may be missing from the server's figures.
	for _, call := range m.Loaded.Calls {
		if d.Call == nil && d.Statement != "" && sqltext.Key(call.Statement) == sqltext.Key(d.Statement) {
			d.Call = call
		}
	}
	if d.Call != nil {
		d.Path, d.Route = d.Call.Path, d.Call.Routes.Majority()
	}
	return d
}

// tableLockerOf returns a statement that locks a table of the waiter's, or "" if none was seen. Such a statement is
// quick, and its session is idle for as long as it keeps the lock, so samples of the sessions miss it.
func (m *Model) tableLockerOf(waiter *Query) string {
	var statements []string
	for _, call := range m.Loaded.Calls {
		if m.ServerOf(call) == waiter.Server {
			statements = append(statements, call.Statement)
		}
	}
	for _, q := range waiter.Server.Queries {
		statements = append(statements, q.Text)
	}
	for _, statement := range statements {
		if golang.LocksTable(statement) && golang.MayBlock(statement, waiter.Text) {
			return statement
		}
	}
	return ""
}

// lockMatters reports whether the waits for a lock explain the service's trouble. When the cores are full, a holder
// waits for one too, so then the queue must be a standing one.
func (m *Model) lockMatters(s *Server, r *Resource) bool {
	if m.Crowded() && s.Blocked < thresholds.StandingLockQueue {
		return false
	}
	if m.Loaded.Seconds == 0 || !slices.ContainsFunc(r.Waiters, func(q *Query) bool { return q.Senders != nil }) {
		return true
	}
	return m.Matters(r.Wait.Plus(m.Measure(OfKind(golang.Pool))))
}

// buildConnections sets what holds a server's connections against its limit. Being at the limit is the end of most
// overloads, so it is never among the Bottlenecks.
func (m *Model) buildConnections() []*Resource {
	var resources []*Resource
	for _, s := range m.Servers {
		isRedisWithRoom := s.Protocol == evidence.ProtocolRedis && !s.RefusesConnections()
		if s.Connections.Limit == 0 || s.Work == nil || isRedisWithRoom {
			continue
		}
		r := &Resource{
			Kind: ServerConnections, ID: "connections " + s.Name() + " " + s.Address, Name: s.Name() + "'s connections",
			Servers: s.Connections.Limit, Server: s, Full: s.RefusesConnections(),
		}
		for _, pool := range m.PoolsOf(s) {
			r.Demands = append(r.Demands, pool.Demands...)
		}
		if r.Demands == nil {
			r.Demands = s.workDemands()
		}
		r.sumBusy()
		resources = append(resources, r)
	}
	return resources
}

// RefusesConnections reports whether the server was seen to, or to have none left. One may have been on its way out.
func (s *Server) RefusesConnections() bool {
	c := s.Connections
	return c.Refused > 0 || c.Limit > 0 && c.Peak >= max(c.Limit-1, 2)
}

// PoolsOf lists the pools whose connections go to a server.
func (m *Model) PoolsOf(s *Server) []*Resource {
	goesThere := func(d *Demand) bool { return d.Call != nil && !d.Idle() && m.ServerOf(d.Call) == s }
	return slices.DeleteFunc(m.OfResourceKind(ConnectionPool), func(r *Resource) bool {
		return !slices.ContainsFunc(r.Demands, goesThere)
	})
}

// IsReachedDirectly reports whether a pool's calls go to the server's own port, or to one that is not known.
func (s *Server) IsReachedDirectly(pool *Resource) bool {
	address := pool.Demands[0].Call.Address
	portOf := func(address string) string { return address[strings.LastIndexAny(address, ":.")+1:] }
	return address == "" || portOf(address) == portOf(s.Address)
}
