package model

import (
	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/evidence"
)

// lineage knows which goroutines work for requests. Profiles, and the trace of a goroutine that began before it, show
// only the function that a goroutine runs. Where it was started is learned from others that run the same function.
type lineage struct {
	servers []golang.Server
	// spawns is where goroutines are usually started, by their root, and by the declared function that starts them.
	spawns, spawnsIn map[string]evidence.Stack
	// awaited is the roots of goroutines that requests wait for.
	awaited map[string]bool
}

func newLineage(a *evidence.Activity, servers []golang.Server) *lineage {
	l := &lineage{
		servers: servers, awaited: map[string]bool{},
		spawns: map[string]evidence.Stack{}, spawnsIn: map[string]evidence.Stack{},
	}
	maxGoroutines := map[string]float64{}
	for _, span := range a.Spans {
		own := golang.OwnIndex(span.Spawn)
		if own >= 0 {
			l.spawnsIn[golang.Enclosing(span.Spawn[own].Func)] = span.Spawn
		}
		_, named := golang.RootOf(evidence.Stack{{Func: span.Root}})
		if span.Spawn != nil && named && span.Goroutines > maxGoroutines[span.Root] {
			l.spawns[span.Root], maxGoroutines[span.Root] = span.Spawn, span.Goroutines
		}
		// Where the trace has no stack for the start, it may still name the creator.
		if span.Spawn == nil && golang.ServerOf(servers, span.Creator) != nil {
			l.awaited[span.Root] = true
		}
	}
	return l
}

// usualSpawn returns where goroutines that begin in root are started, or nil.
func (l *lineage) usualSpawn(root string) evidence.Stack {
	if golang.ServerOf(l.servers, root) != nil {
		return nil
	}
	if spawn := l.spawns[root]; spawn != nil || !golang.IsClosure(root) {
		return spawn
	}
	return l.spawnsIn[golang.Enclosing(root)]
}

func (l *lineage) worksForRequests(root string) bool {
	if golang.ServerOf(l.servers, root) != nil || l.awaited[root] {
		return true
	}
	spawn := l.usualSpawn(root)
	ancestor, _ := golang.RootOf(spawn)
	return golang.ServerOf(l.servers, ancestor) != nil || l.awaited[ancestor] || golang.InHandler(spawn)
}

// familyOf is the same for goroutines that do one job together: those that one call of a function starts, or else
// those that run the same function.
func familyOf(root string, spawn evidence.Stack) string {
	starter := golang.StarterIndex(spawn)
	if starter < 0 {
		return root
	}
	return spawn[starter].Func + "\n" + spawn[starter+1:].Key()
}

// StartPath returns the program's path to where goroutines with this stack are started.
// It returns nil if the trace saw none start.
func (s *Step) StartPath(stack evidence.Stack) evidence.Stack {
	root, _ := golang.RootOf(stack)
	return pathOf(nil, s.lineage.usualSpawn(root))
}
