package model

import (
	"math"
	"slices"

	"github.com/brunt-dev/brunt/internal/diagnose/golang"
	"github.com/brunt-dev/brunt/internal/diagnose/thresholds"
	"github.com/brunt-dev/brunt/internal/evidence"
)

// A trace doesn't say who holds a lock, a slot or a connection. But whoever wakes a waiter has just let go, so its
// stack gives the end of a critical section, and a stack that takes the same resource in the same function gives the
// start. Whatever runs or waits between those two lines does so while holding the resource.

// Section is the lines of a function after From, up to and including To.
type Section struct {
	// From is the line that takes the resource. Its Line is zero if that is not known.
	From evidence.Frame
	To   int
	// Shared says that several may hold it at once, as readers hold a sync.RWMutex.
	Shared bool
	// Taken says that it holds a connection that the program took for itself, and not for a transaction or for rows.
	Taken bool
}

type sections []Section

func (all *sections) add(section Section) {
	if section.From.Line < section.To && !slices.Contains(*all, section) {
		*all = append(*all, section)
	}
}

// find returns the innermost section that a stack is in, and the place of that frame. If the frame only runs a closure
// of the user's, as a helper that takes a callback does, the place is the closure's.
func (all sections) find(stack evidence.Stack) (*Section, int) {
	for at, frame := range stack {
		for i, section := range all {
			if frame.Func != section.From.Func || frame.Line <= section.From.Line || frame.Line > section.To {
				continue
			}
			callback := at > 0 && golang.IsUsers(stack, at-1) &&
				(golang.IsClosure(stack[at-1].Func) || !golang.IsUsers(stack, at))
			if callback {
				at--
			}
			return &all[i], at
		}
	}
	return nil, -1
}

// acquisitions has the lines of each function that lead to taking a resource.
type acquisitions map[string][]int

func (a acquisitions) add(stack evidence.Stack) {
	for _, frame := range stack {
		if !slices.Contains(a[frame.Func], frame.Line) {
			a[frame.Func] = append(a[frame.Func], frame.Line)
		}
	}
}

// before returns the nearest line at or before the frame's that takes the resource, or zero.
func (a acquisitions) before(frame evidence.Frame) int {
	nearest := 0
	for _, line := range a[frame.Func] {
		if line <= frame.Line {
			nearest = max(nearest, line)
		}
	}
	return nearest
}

func sectionFrom(line int, release evidence.Frame) Section {
	from := release
	from.Line = line
	return Section{From: from, To: release.Line}
}

// lockSection returns the section that ends where a mutex or a semaphore is released.
func (l *Lines) lockSection(taken acquisitions, release evidence.Stack) Section {
	frames := release[max(golang.CallerIndex(release), 0):]
	if golang.Semaphore.In(release[:min(len(release), 2)]) || golang.Semaphore.Has(frames[0].Func) {
		frames = release[max(golang.OwnIndex(release), 0):]
	}
	for i, frame := range frames {
		line := taken.before(frame)
		// A writer may never have had to wait.
		if syntax := l.SyntaxOf(frame); line == 0 && syntax != nil && golang.Mutex.In(release) {
			line = syntax.LockLine
		}
		delegated := golang.IsClosure(frame.Func) && len(frames) > i+1 && taken.before(frames[i+1]) > 0
		holdsLock := !delegated && !isRelease(frame.Func)
		isOutermost := i == len(frames)-1
		if line > 0 || holdsLock || isOutermost {
			section := sectionFrom(line, frame)
			section.Shared = golang.ReadLock.In(release)
			return section
		}
	}
	return Section{}
}

// transactionSection returns the section that a commit or a rollback ends. It may be in a library's function, which
// runs a callback of the user's between the two.
func transactionSection(begun acquisitions, end evidence.Stack) Section {
	callers := end[golang.TransactionCallerIndex(end):]
	for _, frame := range callers {
		if line := begun.before(frame); line > 0 {
			return sectionFrom(line, frame)
		}
	}
	return Section{}
}

// connectionSection returns the section that ends where the program gives back a connection that it took for itself.
func (l *Lines) connectionSection(taken, queried acquisitions, release evidence.Stack) Section {
	own := golang.OwnFrames(release)
	for _, frame := range own[:min(len(own), thresholds.MaxHelperDepth)] {
		if line := taken.before(frame); line > 0 {
			section := sectionFrom(line, frame)
			section.Taken = true
			return section
		}
	}
	return l.poolSection(queried, release)
}

// poolSection returns the section that ends where a connection is given back. It is empty if the connection was taken
// in the same call.
func (l *Lines) poolSection(taken acquisitions, release evidence.Stack) Section {
	own := golang.OwnFrames(golang.CallFrames(release))
	for _, frame := range own[:min(len(own), thresholds.MaxHelperDepth)] {
		line := taken.before(frame)
		if line == 0 {
			continue
		}
		section := sectionFrom(line, frame)
		// A loop over rows gives the connection back at its head, after its body has run.
		if syntax := l.SyntaxOf(frame); syntax != nil && golang.NextRow.In(release) {
			section.To = max(section.To, syntax.LoopEnd)
		}
		return section
	}
	return Section{}
}

// untilReturn is the section of a lock whose release was not seen, and is taken to be deferred.
func untilReturn(acquire evidence.Frame) Section { return Section{From: acquire, To: math.MaxInt} }
