package model

import (
	"fmt"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
	"github.com/brunt-dev/brunt/internal/evidence"
)

// poolKey tells one pool from another of the same library. The hooks give a *sql.DB its name, and an HTTP transport has
// a pool for each address. Other pools are told apart by who hands connections to whom.
type poolKey struct {
	client *golang.Client
	name   string
	group  string
}

// poolUse is a path that takes connections from a library's pool.
type poolUse struct {
	client *golang.Client
	path   string
}

// poolFinder says which pool a path uses.
type poolFinder struct {
	names map[poolUse]string
	same  groups[string] // paths that use one pool
}

func (m *Model) newPoolFinder() poolFinder {
	f := poolFinder{names: map[poolUse]string{}, same: groups[string]{}}
	for _, s := range m.steps() {
		for _, call := range s.Calls {
			f.names[poolUse{call.Client, call.Path.Key()}] = call.poolName(call.Client)
		}
	}
	for _, b := range m.borrowings() {
		f.names[poolUse{golang.SQL, pathOf(b.Stack, b.Spawn).Key()}] = b.Pool
	}
	for _, handoff := range m.handoffs() {
		if pool := golang.PoolOf(handoff.Waiter); pool != nil && pool.Uses(handoff.Waker) {
			released := pathOf(handoff.Waker, handoff.WakerSpawn)
			if call := m.Loaded.CallNear(golang.ClientOf(handoff.Waker), released); call != nil {
				released = call.Path
			}
			f.same.join(pathOf(handoff.Waiter, handoff.WaiterSpawn).Key(), released.Key())
		}
	}
	return f
}

// poolName is the name that the hooks give the call's pool of one library, or "".
func (c *Call) poolName(client *golang.Client) string {
	if client == golang.SQL {
		return c.Pool
	}
	return c.Address
}

func (m *Model) borrowings() []evidence.Borrowing {
	var all []evidence.Borrowing
	for _, s := range m.steps() {
		if s.Activity != nil {
			all = append(all, s.Activity.Borrowings...)
		}
	}
	return all
}

// buildPools makes a resource of each pool that requests wait for, and of each that has transactions.
func (m *Model) buildPools() []*Resource {
	finder := m.newPoolFinder()
	keys := m.poolKeys(finder)
	var waits Ranking[poolKey]
	for _, t := range m.Loaded.Request {
		if t.Kind == golang.Pool {
			waits.Add(keys[t.ClassifiedSpan], t.Amount)
		}
	}
	for _, call := range m.Loaded.Calls {
		known := slices.ContainsFunc(waits.Entries, func(e Entry[poolKey]) bool {
			return e.Key.client.Uses(call.Stack) && (e.Key.name == "" || e.Key.name == call.poolName(e.Key.client))
		})
		if !known && call.Client != nil && golang.IsDatabase(call.Protocol) {
			waits.Add(poolKey{client: call.Client, name: call.poolName(call.Client)}, 0)
		}
	}
	var pools []*Resource
	for _, entry := range waits.Sorted() {
		key := entry.Key
		r := &Resource{Kind: ConnectionPool, Client: key.client}
		r.waits = func(p *ClassifiedSpan) bool { return p.Kind == golang.Pool && keys[p] == key }
		// Beneath database/sql, only its waits show that a call takes its connection from another library's pool.
		queued := map[*Call]bool{}
		for _, p := range m.Loaded.Spans {
			if r.waits(p) {
				queued[p.Call] = true
			}
		}
		calls := slices.DeleteFunc(slices.Clone(m.Loaded.Calls), func(call *Call) bool {
			return !queued[call] && !m.usesPool(call, key, finder)
		})
		m.addPoolDemands(r, calls)
		m.namePool(r, key, calls, pools)
		r.Demands = append(r.Demands, m.abandoned(r, key)...)
		r.sumBusy()
		pools = append(pools, r)
	}
	return pools
}

// poolKeys gives each wait for a pool its key. A wait that can't be placed goes to its library's busiest pool.
func (m *Model) poolKeys(finder poolFinder) map[*ClassifiedSpan]poolKey {
	keys := map[*ClassifiedSpan]poolKey{}
	var busiest Ranking[poolKey]
	for _, s := range m.steps() {
		for _, p := range s.Spans {
			if p.Kind != golang.Pool {
				continue
			}
			key := poolKey{client: p.Pool, name: finder.names[poolUse{p.Pool, p.Path.Key()}]}
			if key.name == "" && p.Call != nil {
				key.name = p.Call.poolName(p.Pool)
			}
			if key.name == "" {
				key.group = finder.same.root(p.Path.Key())
			}
			keys[p] = key
			busiest.Add(key, p.Goroutines)
		}
	}
	ranked := busiest.Sorted()
	for p, key := range keys {
		i := slices.IndexFunc(ranked, func(e Entry[poolKey]) bool { return e.Key.client == key.client })
		minor := busiest.Of(key) < thresholds.MinorPoolShare*ranked[i].Amount
		if key.name == "" && (minor || ranked[i].Key.name != "") {
			keys[p] = ranked[i].Key
		}
	}
	return keys
}

// usesPool reports whether a call holds a connection of the pool. In a pool that is full, every caller waits or wakes
// another now and then, so a frequent call that does neither has a pool of its own. A transaction's statements don't.
func (m *Model) usesPool(call *Call, key poolKey, finder poolFinder) bool {
	if !key.client.Uses(call.Stack) {
		return false
	}
	if key.name != "" {
		return call.poolName(key.client) == key.name
	}
	group := finder.same.root(call.Path.Key())
	if key.group == "" || group == key.group || golang.InTransaction(call.Stack) {
		return true
	}
	return m.Loaded.Activity.Seconds*call.RoundTrips < thresholds.FrequentCalls || len(finder.same) == 0
}

// addPoolDemands charges a pool with its calls, and with whatever else is done while a connection is held.
func (m *Model) addPoolDemands(r *Resource, calls []*Call) {
	held := m.poolSections(r.Client, calls)
	r.Demands, r.healthyBusy = m.callDemands(calls), healthyBusy(calls)
	for _, d := range r.Demands {
		d.Place = m.CallPlace(d.Path)
		d.Section, _ = held.find(d.Call.Stack)
	}
	r.Demands = append(r.Demands, m.heldWork(r, held, func(stack evidence.Stack, call *Call) bool {
		return slices.ContainsFunc(calls, call.is) || r.Client.Uses(stack) && golang.PoolOf(stack) == nil
	})...)
	r.sumBusy()
}

// poolSections finds where connections are kept between calls: in transactions, in loops over rows, and
// where the program takes one for itself.
func (m *Model) poolSections(client *golang.Client, calls []*Call) sections {
	begun, queried := acquisitions{}, acquisitions{}
	var releases []evidence.Stack
	consider := func(stack evidence.Stack) {
		switch {
		case !client.Uses(stack):
		case golang.BeginsTransaction(stack), golang.TakesConnection(stack):
			begun.add(stack)
		case golang.EndsTransaction(stack):
			releases = append(releases, stack)
		}
	}
	for _, call := range calls {
		consider(call.Stack)
		queried.add(call.Stack)
	}
	for _, p := range m.Loaded.Spans {
		consider(p.Stack)
	}
	for _, b := range m.borrowings() {
		consider(b.Stack)
		releases = append(releases, b.Release)
	}
	for _, handoff := range m.handoffs() {
		if golang.PoolOf(handoff.Waiter) == client {
			releases = append(releases, handoff.Waker)
		}
	}
	var held sections
	for _, release := range releases {
		switch {
		case !client.Uses(release):
		case golang.EndsTransaction(release):
			held.add(transactionSection(begun, release))
		case golang.ReturnsConnection(release):
			held.add(m.connectionSection(begun, queried, release))
		default:
			held.add(m.poolSection(queried, release))
		}
	}
	return held
}

func (m *Model) namePool(r *Resource, key poolKey, calls []*Call, earlier []*Resource) {
	dependency := Dependency{Client: key.client, Protocol: key.client.Protocol}
	if len(calls) > 0 {
		dependency = calls[0].Dependency
	}
	r.ID = "pool " + dependency.String()
	r.Name = fmt.Sprintf("the %s pool", strings.TrimPrefix(dependency.Name(), "the "))
	if dependency.Address != "" {
		r.Name += " for " + dependency.Address
	}
	if slices.ContainsFunc(earlier, func(other *Resource) bool { return other.ID == r.ID }) {
		r.ID += fmt.Sprint(" ", len(earlier)+1)
	}
	r.Reported = m.reportedPool(key, r)
	if r.Reported != nil {
		r.ID, r.Name = PoolID(r.Reported.Name), fmt.Sprintf("the pool %q", r.Reported.Name)
		r.Servers = float64(r.Reported.Size)
	}
}

// reportedPool finds what a pool says of itself: by the hooks' name, or as the one whose queue is about as long.
func (m *Model) reportedPool(key poolKey, r *Resource) *evidence.Pool {
	waiting := m.Measure(r.waits).Seconds * m.Loaded.Rate
	var similar *evidence.Pool
	for i, pool := range m.Loaded.Pools {
		if pool.Name == key.name {
			return &m.Loaded.Pools[i]
		}
		sameQueue := waiting >= 1 && pool.Waiting > waiting/thresholds.SameQueueRatio &&
			pool.Waiting < waiting*thresholds.SameQueueRatio
		isAnothers := slices.ContainsFunc(m.Loaded.Calls, func(call *Call) bool { return call.Pool == pool.Name })
		hasMoreWaiters := similar == nil || pool.Waiting > similar.Waiting
		if sameQueue && !(isAnothers && key.client != golang.SQL) && hasMoreWaiters {
			similar = &m.Loaded.Pools[i]
		}
	}
	return similar
}

// Idle reports whether a demand on a pool keeps a connection without using it.
func (d *Demand) Idle() bool { return d.Span != nil || d.Sample != nil }

// PoolID is the id of the resource for a pool that the service reports under a name.
func PoolID(name string) string { return "pool " + name }

// BorrowPlace returns the line at which a demand on a pool took its connection.
func (m *Model) BorrowPlace(d *Demand) Place {
	if d.Section == nil {
		return d.Place
	}
	for _, call := range m.Loaded.Calls {
		if slices.Contains(call.Path, d.Section.From) {
			return m.CallPlace(call.Path)
		}
	}
	return d.Place
}

// GetsConnectionsBack reports whether the program is seen to hand a pool's connections to those who wait for it.
func (m *Model) GetsConnectionsBack(pool *Resource) bool {
	givesBack := func(h evidence.Handoff) bool {
		return golang.OwnIndex(h.Waker) >= 0 && pool.Client.Uses(h.Waker) && !golang.Unlock.In(h.Waker)
	}
	return slices.ContainsFunc(m.Loaded.Spans, func(p *ClassifiedSpan) bool {
		return pool.waits(p) && slices.ContainsFunc(m.Loaded.helpers.handoffs[p.stackKey], givesBack)
	})
}
