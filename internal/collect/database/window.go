package database

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/evidence"
	"github.com/brunt-dev/brunt/internal/sqltext"
)

const (
	// maxStatements is how many are kept of a window, the costliest first. maxSampled bounds those that are tracked.
	maxStatements = 200
	maxSampled    = 10_000
	// minSamples is how often a statement must have been seen running for that to correct the server's own time for
	// it, which leaves out its commits and the calls that have not ended.
	minSamples = 10
)

// window is what was read of a server over some seconds.
type window struct {
	from, to  reading
	sampledAt time.Time
	// lockSamples counts the samples that could see lock waits, and blockedSamples those that saw any.
	samples, lockSamples, blockedSamples int
	hidden                               bool
	connections                          evidence.Connections

	statements map[string]*tally // by sqltext.Key
	locks      lockTracker
}

// tally is one statement within a window.
type tally struct {
	// texts has the forms in which it was seen, the best to explain first.
	texts       []Text
	counted     StatementCounters
	samplesSeen float64
	// waits counts the sightings in samples that could see lock waits, and blindWaits the others.
	waits, blindWaits evidence.Waits
}

func newWindow() *window { return &window{statements: map[string]*tally{}} }

func (w *window) add(sample Sample) {
	w.samples++
	w.sampledAt = time.Now()
	w.hidden = w.hidden || sample.Hidden
	w.connections = tighter(w.connections, sample.Connections)
	blocked := false
	for _, session := range sample.Sessions {
		if !session.Running || session.Normalized == "" {
			continue
		}
		blocked = blocked || session.Wait == evidence.OnLock
		t := w.tallyOf(session.Text)
		t.samplesSeen++
		if sample.SeesLockWaits {
			t.waits.Add(session.Wait, 1)
		} else {
			t.blindWaits.Add(session.Wait, 1)
		}
	}
	if sample.SeesLockWaits {
		w.lockSamples++
	}
	if sample.SeesLockWaits && blocked {
		w.blockedSamples++
	}
	w.locks.add(sample)
}

// tighter returns whichever is nearer to its limit.
func tighter(a, b evidence.Connections) evidence.Connections {
	if a.Limit == 0 || b.Limit > 0 && b.Peak/b.Limit > a.Peak/a.Limit {
		return b
	}
	return a
}

func (w *window) tallyOf(text Text) *tally {
	key := keyOf(text)
	t := w.statements[key]
	if t == nil {
		t = &tally{texts: []Text{text}}
		if len(w.statements) < maxSampled {
			w.statements[key] = t
		}
	}
	return t
}

// keyOf leaves out the last word of a text that was cut, since only a part of that word may be there.
func keyOf(text Text) string {
	if text.Cut {
		return sqltext.Key(text.Normalized[:strings.LastIndexByte(text.Normalized, ' ')+1])
	}
	return sqltext.Key(text.Normalized)
}

// addCounters adds the differences in the server's statement statistics.
func (w *window) addCounters() {
	for _, id := range slices.Sorted(maps.Keys(w.to.Statements)) {
		now, before := w.to.Statements[id], w.from.Statements[id]
		if now.Calls < before.Calls { // The statistics were reset.
			before = StatementCounters{}
		}
		if now.Calls == before.Calls || now.Normalized == "" || strings.Contains(now.Raw, Mark) {
			continue
		}
		t := w.tallyOf(now.Text)
		if t.counted.Calls == 0 && t.texts[0].Raw != now.Raw {
			t.texts = append(t.texts, now.Text)
		}
		sum := &t.counted
		sum.Calls += now.Calls - before.Calls
		sum.Seconds += now.Seconds - before.Seconds
		sum.Rows += now.Rows - before.Rows
		sum.RowsRead += now.RowsRead - before.RowsRead
		sum.Blocks += now.Blocks - before.Blocks
		sum.TempBytes += now.TempBytes - before.TempBytes
		sum.DiskSorts += now.DiskSorts - before.DiskSorts
		sum.LongestSeconds = max(sum.LongestSeconds, now.LongestSeconds)
	}
}

// mergeCut gives the sightings of a statement that was cut short to the whole statements that begin so, in proportion
// to their time.
func (w *window) mergeCut() {
	for key, cut := range w.statements {
		text := cut.texts[0]
		// The rest of a statement is also left out after a quote that has two readings, as in 'O\'Brien'.
		text.Cut = text.Cut || strings.HasSuffix(text.Normalized, "? ...")
		if !text.Cut || cut.counted.Calls > 0 {
			continue
		}
		prefix := keyOf(text)
		var wholes []*tally
		var seconds float64
		for otherKey, other := range w.statements {
			if other.counted.Seconds > 0 && strings.HasPrefix(otherKey, prefix) {
				wholes = append(wholes, other)
				seconds += other.counted.Seconds
			}
		}
		for _, whole := range wholes {
			whole.samplesSeen += cut.samplesSeen * whole.counted.Seconds / seconds
			whole.waits, whole.blindWaits = cut.waits, cut.blindWaits
		}
		if wholes != nil {
			delete(w.statements, key)
		}
	}
}

// reduce leaves the server's name and the plans to the caller. It may be called once.
func (w *window) reduce() *evidence.Database {
	w.addCounters()
	w.mergeCut()
	d := &evidence.Database{Seconds: w.to.at.Sub(w.from.at).Seconds(), Samples: w.samples}
	rate := func(before, after float64) float64 { return max(after-before, 0) / d.Seconds }
	for _, key := range slices.Sorted(maps.Keys(w.statements)) {
		d.Statements = append(d.Statements, w.statements[key].statement(d.Seconds, w.samples))
	}
	slices.SortStableFunc(d.Statements, func(a, b evidence.Statement) int { return cmp.Compare(b.Busy, a.Busy) })
	d.Statements = d.Statements[:min(len(d.Statements), maxStatements)]
	d.LockWaits = w.locks.reduce(d.Statements)
	d.Blocked = float64(w.blockedSamples) / float64(max(w.lockSamples, 1))

	d.Connections = tighter(tighter(w.connections, w.from.Connections), w.to.Connections)
	d.Connections.Refused = rate(w.from.Connections.Refused, w.to.Connections.Refused)
	d.SentBytes, d.Reads = rate(w.from.SentBytes, w.to.SentBytes), rate(w.from.Reads, w.to.Reads)
	d.DiskSorts, d.Cores = rate(w.from.DiskSorts, w.to.DiskSorts), rate(w.from.CPUSeconds, w.to.CPUSeconds)
	w.addHost(d)
	for _, t := range w.statements {
		if len(w.to.Statements) > 0 && t.counted.Calls == 0 && t.samplesSeen >= minSamples && t.waits.Lock == 0 {
			d.Blindspots = append(d.Blindspots, evidence.UncountedStatements)
		}
	}
	if w.hidden {
		d.Blindspots = append(d.Blindspots, evidence.HiddenSessions)
	}
	return d
}

// addHost adds the server's use of this machine. A loopback address may be a tunnel to another machine, so the
// processes here count only if they did a fair part of the work that the server reported.
func (w *window) addHost(d *evidence.Database) {
	const minShare = 0.1
	from, to := w.from.host, w.to.host
	if from.HostCores == 0 || to.HostCores == 0 {
		return
	}
	seconds := to.At.Sub(from.At).Seconds()
	cores := max(to.CPUSeconds-from.CPUSeconds, 0) / seconds
	var running float64
	for _, statement := range d.Statements {
		running += statement.Waits.CPU
	}
	if cores < minShare*min(running, 1) {
		return
	}
	d.Cores = cmp.Or(d.Cores, cores)
	d.HostCores = to.HostCores
	d.HostBusy = min(max(to.HostBusySeconds-from.HostBusySeconds, 0)/seconds, to.HostCores)
}

func (t *tally) statement(seconds float64, samples int) evidence.Statement {
	text := t.texts[0]
	if text.Cut {
		text = t.texts[len(t.texts)-1]
	}
	c := t.counted
	s := evidence.Statement{
		Text:           text.Normalized,
		Cut:            text.Cut,
		Busy:           c.Seconds / seconds,
		Calls:          c.Calls / seconds,
		Rows:           c.Rows / seconds,
		RowsRead:       c.RowsRead / seconds,
		Blocks:         c.Blocks / seconds,
		TempBytes:      c.TempBytes / seconds,
		DiskSorts:      c.DiskSorts / seconds,
		LongestSeconds: c.LongestSeconds,
	}
	if c.Calls == 0 || t.samplesSeen >= minSamples {
		s.Busy = max(s.Busy, t.samplesSeen/float64(max(samples, 1)))
	}
	waits := t.waits
	if waits.Sum() == 0 {
		waits = t.blindWaits
	}
	s.Waits = waits.ScaledTo(s.Busy)
	return s
}
