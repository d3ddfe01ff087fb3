package diagnose

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/brunt-dev/brunt/internal/observe"
	"github.com/brunt-dev/brunt/internal/stats"
)

// A trace doesn't name locks. But whoever wakes a waiter has just unlocked, so
// its stack gives the end of a critical section, and some waiter's stack in the
// same function gives the start. Whatever ran or waited between those two lines
// did so with the lock held.

// lock is the places that one mutex is taken and released.
type lock struct {
	waits, unlocks []observe.Stack
}

// section is the lines of a function after from, up to and including to.
type section struct {
	function string
	from, to int
}

// heldWork is one thing that is done with a lock held.
type heldWork struct {
	site    Site
	doing   string // "encodes JSON"
	waiting bool
	fsyncAt Site // if it is syncing a file
}

func (c *evidenceCase) lockFindings() (findings []Finding) {
	for _, l := range c.locks() {
		w := c.measure(l.waitedFor)
		if !c.matters(w) {
			continue
		}
		work := c.workUnder(l)
		// When processors are short, a holder that loses its own makes a queue at
		// any lock. And on one processor, computing outside the lock gains nothing.
		if c.cpuBound() && (work.total < 0.5 || c.Loaded.Activity.Procs == 1 && !work.top().key.waiting) {
			continue
		}
		if at := work.top().key.fsyncAt; at != (Site{}) && c.syncsPerRequest() >= syncsOften {
			findings = append(findings, c.fsyncPerWrite(w, at))
		} else {
			findings = append(findings, c.lockFinding(l, w, work))
		}
	}
	return findings
}

func (c *evidenceCase) lockFinding(l *lock, w wait, work ranking[heldWork]) Finding {
	f := Finding{ID: "lock-contention", Share: w.share, Site: c.topSite(l.waitedFor), weight: makesWait + w.growth}
	f.Summary = fmt.Sprintf("%s of a request's time is spent waiting for the lock at %s", stats.FormatShare(w.share), f.Site)
	f.Evidence = []string{"the wait is " + c.describe(w)}
	f.Fix = "Hold the lock for less, or split it into shards by key."

	if top := work.top(); top.amount > 0 {
		f.Holder = &top.key.site
		f.Summary += fmt.Sprintf(", held while %s %s", top.key.site, top.key.doing)
		f.Evidence = append(f.Evidence, fmt.Sprintf("the lock is held %s of the time, and %s accounts for %s of that",
			stats.FormatShare(min(work.total, 1)), top.key.site, stats.FormatShare(top.amount/work.total)))
		if top.key.waiting {
			f.ID = "io-under-lock"
			f.Fix = fmt.Sprintf("Don't wait with the lock held: release it before the call at %s, and take it again to store the result.", top.key.site)
		} else {
			f.Fix = fmt.Sprintf("Move the work at %s out of the lock: copy what it needs, unlock, then do it. If it only reads, a sync.RWMutex lets requests overlap.", top.key.site)
		}
	}
	f.Summary += "."
	if a := c.Loaded.Activity; a.Procs > 0 && c.cpu.total > 0 {
		f.Evidence = append(f.Evidence, fmt.Sprintf("the service uses %.1f of its %d processors", c.cpu.total, a.Procs))
	}
	return f
}

// lockCall is the line that called Lock or Unlock.
func lockCall(stack observe.Stack) observe.Frame {
	if i := callerIndex(stack); i >= 0 {
		return stack[i]
	}
	return observe.Frame{}
}

func (l *lock) waitedFor(p part) bool { return p.kind == Lock && l.takenAt(p.Stack) }

func (l *lock) takenAt(stack observe.Stack) bool { return calledAt(l.waits, stack) }

func calledAt(known []observe.Stack, stack observe.Stack) bool {
	call := lockCall(stack)
	return slices.ContainsFunc(known, func(k observe.Stack) bool { return lockCall(k) == call })
}

// locks groups the waits: two lines take the same lock if one unlock ends both.
func (c *evidenceCase) locks() (locks []*lock) {
	for _, p := range c.loaded.all {
		if p.kind == Lock && logging(p.Stack) < 0 && !slices.ContainsFunc(locks, func(l *lock) bool { return l.takenAt(p.Stack) }) {
			locks = append(locks, &lock{waits: []observe.Stack{p.Stack}})
		}
	}
	if len(locks) == 0 {
		return nil
	}
	for _, h := range c.Loaded.Activity.Handoffs {
		i := slices.IndexFunc(locks, func(l *lock) bool { return l.takenAt(h.Waiter) })
		if i < 0 || !has(h.Waker, "Unlock", "unlock") || calledAt(locks[i].unlocks, h.Waker) {
			continue
		}
		l := locks[i]
		if j := slices.IndexFunc(locks, func(other *lock) bool { return calledAt(other.unlocks, h.Waker) }); j >= 0 {
			l.waits, l.unlocks = append(l.waits, locks[j].waits...), append(l.unlocks, locks[j].unlocks...)
			locks = slices.Delete(locks, j, j+1)
		} else {
			l.unlocks = append(l.unlocks, h.Waker)
		}
	}
	return locks
}

// workUnder ranks what is done with l held, each as a share of the time.
func (c *evidenceCase) workUnder(l *lock) (work ranking[heldWork]) {
	// If next to nothing lies between Lock and Unlock, they are in helpers or a
	// deferred closure, and the section is in their caller.
	for up := 0; up < 3 && work.total < 0.02; up++ {
		work = ranking[heldWork]{}
		sections := l.sections(up)
		for _, s := range c.cpu.samples {
			if at := inSection(sections, s.Stack); at >= 0 && !isLocking(s.Stack[:at]) && !has(s.Stack, "syscall.") {
				work.add(heldWork{site: siteOf(s.Stack[at:]), doing: computing(s.Stack, at)}, s.Value)
			}
		}
		for _, p := range c.loaded.all {
			if at := inSection(sections, p.Stack); at >= 0 && p.kind != GC && p.kind != Runnable && !l.waitedFor(p) && !has(p.Stack, "sync.(*Cond).") {
				held := heldWork{site: siteOf(p.Stack[at:]), doing: p.waitingFor(), waiting: true}
				if isFsync(p.Stack) {
					held.fsyncAt = p.site
				}
				work.add(held, p.Goroutines)
			}
		}
	}
	return work
}

// sections finds the critical sections, up frames above the calls to Unlock.
func (l *lock) sections(up int) (sections []section) {
	for _, unlock := range l.unlocks {
		i := callerIndex(unlock) + up
		if i < up || i >= len(unlock) {
			continue
		}
		s := section{function: unlock[i].Func, to: unlock[i].Line}
		for _, wait := range l.waits {
			for _, f := range wait {
				if f.Func == s.function && f.Line <= s.to {
					s.from = max(s.from, f.Line)
				}
			}
		}
		sections = append(sections, s)
	}
	// Without goroutine handoffs, take it that Unlock is deferred.
	if len(l.unlocks) == 0 && up == 0 {
		for _, wait := range l.waits {
			call := lockCall(wait)
			sections = append(sections, section{call.Func, call.Line, 1 << 30})
		}
	}
	return sections
}

var closureName = regexp.MustCompile(`\.func\d+(\.\d+)*$`)

// inSection is the index of the frame of stack that is in a section, or -1. If
// that only runs a closure of the user's, the closure is the real section.
func inSection(sections []section, stack observe.Stack) int {
	at := slices.IndexFunc(stack, func(f observe.Frame) bool {
		return slices.ContainsFunc(sections, func(s section) bool { return f.Func == s.function && s.from < f.Line && f.Line <= s.to })
	})
	if at > 0 && closureName.MatchString(stack[at-1].Func) && originOf(stack).own(stack[at-1]) {
		return at - 1
	}
	return at
}

func isLocking(calls observe.Stack) bool {
	return len(calls) > 0 && has(calls[len(calls)-1:], "sync.(*Mutex).", "sync.(*RWMutex).")
}

// computing says what the frame at that index is busy with.
func computing(stack observe.Stack, at int) string {
	if name, decoding, i := serializing(stack[:at]); i >= 0 && decoding {
		return "decodes " + name
	} else if i >= 0 {
		return "encodes " + name
	}
	at += max(ownIndex(stack[at:]), 0)
	if at == 0 || packageOf(stack[at-1].Func) == "runtime" {
		return "runs"
	}
	return "calls " + shortName(stack[at-1].Func)
}

// waitingFor says what a goroutine in this part is waiting for.
func (p part) waitingFor() string {
	switch {
	case p.client != nil:
		return "waits for " + p.client.dependency
	case has(p.Stack, inbound...):
		return "talks to the client"
	case isFsync(p.Stack):
		return "syncs a file to disk"
	case p.kind == Syscall && has(p.Stack, "os."):
		return "does file I/O"
	}
	return map[Kind]string{
		Network: "waits on the network", Syscall: "makes a system call", Sleep: "sleeps",
		Lock: "waits for another lock", Channel: "waits for another goroutine",
	}[p.kind]
}
