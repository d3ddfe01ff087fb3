package governor

import (
	"testing"
	"time"

	"github.com/brunt-dev/brunt/kit/probe"
)

const mib = 1 << 20

// model is a runtime on two cores, whose collections cost by the live heap.
type model struct {
	policy
	reading
	garbage, others, gaps float64
	collector, busy       float64 // CPU-seconds
	decision
	releases, changes int
	peak              float64
}

func newModel(o Options, live float64) *model {
	o.Quiet = 30 * time.Second
	return &model{
		policy:  newPolicy(o),
		reading: reading{percent: usualPercent, limit: noLimit, procs: 2, live: live, overhead: 4 * mib},
	}
}

func (m *model) collect() {
	m.collector += 0.0005 + m.live/(2000*mib)
	m.cycles, m.garbage, m.collecting, m.user, m.total = m.cycles+1, 0, m.collector, m.busy, 2*m.at.Seconds()
}

// run allocates so many MiB a second, with a core at work unless that is none. It returns the collector's share of the
// time.
func (m *model) run(d time.Duration, rate float64) (share float64) {
	before := m.collector
	for range d / interval {
		m.at += interval
		if rate > 0 {
			m.busy += interval.Seconds()
		}
		room := max(min(max(m.live, smallestHeap)*float64(m.reading.percent)/100,
			float64(m.reading.limit)-m.live-m.overhead-m.gaps), mib)
		m.goal = m.live + room
		for left := rate * mib * interval.Seconds(); left > 0; {
			step := min(left, max(room-m.garbage, 0))
			m.garbage, left = m.garbage+step, left-step
			m.mapped = max(m.mapped, m.live+m.overhead+m.garbage)
			if m.garbage >= room {
				m.collect()
			}
		}
		m.kernel.OwnBytes = m.mapped + m.others
		m.peak, m.decision = max(m.peak, m.kernel.OwnBytes), m.decide(m.reading, true, true)
		if m.decision.percent < m.reading.percent {
			m.changes++
		}
		m.reading.percent, m.reading.limit = m.decision.percent, m.decision.limit
		if m.release || m.decision.collect {
			m.collect()
		}
		if m.release {
			m.releases, m.mapped = m.releases+1, m.live+m.overhead
		}
	}
	return (m.collector - before) / d.Seconds()
}

func TestChurnGetsRoomAndIdlenessGivesItBack(t *testing.T) {
	for budget, most := range map[int64]float64{0: 280 * mib, 4096 * mib: 400 * mib} {
		m := newModel(Options{Budget: budget}, 4*mib)
		m.run(time.Second, 1000)
		// At the usual GOGC it would be 63%.
		if share := m.run(5*time.Minute, 1000); share > costly || m.peak > most || m.changes > 0 {
			t.Errorf("%.3f of a core, in %.0f MiB; lowered %d times", share, m.peak/mib, m.changes)
		}
		m.run(10*time.Minute, 0)
		if m.reading.percent != usualPercent || m.releases != 1 {
			t.Errorf("when idle, GOGC is %d after %d releases", m.reading.percent, m.releases)
		}
	}
}

func TestALighterLoadKeepsLess(t *testing.T) {
	m := newModel(Options{Budget: 4096 * mib}, 20*mib)
	m.run(time.Minute, 2000)
	heavy := m.reading.percent
	m.run(10*time.Minute, 100)
	settled := m.changes
	if share := m.run(10*time.Minute, 100); m.reading.percent > heavy/4 || share > costly || m.changes > settled {
		t.Errorf("GOGC went from %d to %d, at %.3f of a core; %d more changes", heavy, m.reading.percent, share, m.changes-settled)
	}
}

func TestCheapCollectionIsLeftAlone(t *testing.T) {
	m := newModel(Options{Budget: 4096 * mib}, 100*mib)
	m.run(10*time.Minute, 10)
	if m.reading.percent != usualPercent || m.releases > 0 {
		t.Errorf("GOGC is %d after %d releases", m.reading.percent, m.releases)
	}
}

func TestPulsesCauseNoOscillation(t *testing.T) {
	for gap, most := range map[time.Duration]int{5 * time.Second: 0, 40 * time.Second: 1, 70 * time.Second: 2} {
		m := newModel(Options{Budget: 512 * mib}, 10*mib)
		for range 30 {
			m.run(5*time.Second, 1000)
			m.run(gap, 0)
		}
		if m.changes > most {
			t.Errorf("with gaps of %s, GOGC was lowered %d times", gap, m.changes)
		}
	}
}

func TestMemoryThatIsNotGos(t *testing.T) {
	m := newModel(Options{Budget: 4096 * mib}, 100*mib)
	m.kernel, m.others = probe.Memory{LimitBytes: 512 * mib}, 200*mib
	m.run(time.Minute, 2000)
	if m.peak > 512*mib || m.peak < 420*mib {
		t.Errorf("the peak is %.0f MiB", m.peak/mib)
	}
	m.kernel.GroupBytes = m.kernel.OwnBytes + 100*mib
	m.run(interval, 0)
	if m.reading.limit > 180*mib {
		t.Errorf("with another process in the cgroup, the limit is %d MiB", m.reading.limit/mib)
	}
}

func TestPressureHasAMargin(t *testing.T) {
	m := newModel(Options{Budget: 1000 * mib}, 0)
	for _, c := range []struct {
		live, gaps float64
		pressed    bool
	}{
		{700, 0, false}, {800, 0, false}, {850, 0, true}, {800, 0, true}, {700, 0, false}, {700, 220, true},
		{700, 100, false},
	} {
		m.live, m.gaps = c.live*mib, c.gaps*mib
		m.run(time.Second, 100)
		if m.decision.pressure != c.pressed {
			t.Errorf("at %.0f MiB: %v", c.live, m.decision.pressure)
		}
	}
}

func TestWithNoBudgetASmallMachineIsNotFilled(t *testing.T) {
	m := newModel(Options{}, 100*mib)
	m.machine = 512 * mib
	m.run(time.Minute, 2000)
	usual := 2*m.live + m.overhead
	if extra := m.peak - usual; extra <= 0 || extra > m.machine/8 {
		t.Errorf("the heap took %.0f MiB more than it would have", extra/mib)
	}
}
