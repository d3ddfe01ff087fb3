package report

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/stats"
	"github.com/brunt-dev/brunt/internal/store"
)

// Live shows an experiment as it goes: on a terminal as a few lines redrawn in
// place, and anywhere else as a plain line now and then. It never reads the
// terminal or changes its mode, so no way of ending can leave that broken.
type Live struct {
	out    io.Writer
	screen screen
	drawn  int // lines that the next write replaces

	title       string
	elapsed     time.Duration
	windowFrom  time.Duration
	window      load.Tally // since windowFrom
	scratch     stats.Histogram
	rate        float64   // over the last window
	p99s        []float64 // the p99 latencies of the last windows
	lastPrinted time.Duration
}

// NewLive returns a view that writes to out. Close it before other output.
func NewLive(out io.Writer) *Live { return &Live{out: out, screen: screenOf(out)} }

// Say prints a line that stays.
func (l *Live) Say(line string) { l.replace(l.screen.hang("", line)+"\n", 0) }

// Step prints a step of find, which was judged by slo.
func (l *Live) Step(step store.Step, unit string, slo stats.SLO) {
	tail, _ := tailOf(slo)
	line := fmt.Sprintf("  %-7s %9s %s  %6s  %s %8s  %s", step.Phase, stats.FormatNumber(step.Rate), unit, span(step.Seconds),
		tail.name(), ms(tail.of(step.Latency)), l.screen.verdict(step))
	l.replace(line+"\n", 0)
}

// Close removes the part that was being redrawn.
func (l *Live) Close() { l.replace("", 0) }

func (l *Live) replace(text string, transient int) {
	if l.drawn > 0 {
		text = "\r" + ansi.CursorUp(l.drawn) + ansi.EraseScreenBelow + text
	}
	l.drawn = transient
	if text != "" {
		io.WriteString(l.out, text)
	}
}

// Progress takes the state of the load under way.
func (l *Live) Progress(title string, p *load.Progress) {
	const redrawEvery, sparks = 300 * time.Millisecond, 40
	if title != l.title || p.Elapsed <= l.elapsed || l.p99s == nil {
		l.title = title
		l.windowFrom = -p.Plan.Warmup
		l.lastPrinted = -p.Plan.Warmup
		l.p99s = []float64{}
		l.window.Reset()
	}
	l.elapsed = p.Elapsed
	l.window.Merge(p.Recent)
	length := p.Elapsed - l.windowFrom
	if length >= time.Second || len(l.p99s) == 0 && length > 0 {
		l.rate = float64(l.window.OK) / length.Seconds()
	}
	if length >= time.Second {
		l.p99s = append(l.p99s[max(len(l.p99s)+1-sparks, 0):],
			float64(l.window.Outcomes(&l.scratch).Latency.Quantile(0.99)))
		l.windowFrom = p.Elapsed
		l.window.Reset()
	}
	// Plain lines thin out as a run gets long, so that a log stays readable.
	every := min(max(p.Plan.Window()/10, 5*time.Second), time.Minute)
	if l.screen.terminal {
		every = redrawEvery
	}
	if p.Elapsed-l.lastPrinted < every {
		return
	}
	l.lastPrinted = p.Elapsed
	if !l.screen.terminal {
		fmt.Fprintf(l.out, "  %s  %s\n", l.position(p), l.figures(p))
		return
	}
	l.draw(p)
}

func (l *Live) draw(p *load.Progress) {
	l.screen = screenOf(l.out) // the window may have been resized
	lines := []string{"  " + bar(fractionDone(p), 24, "━", "─") + "  " + l.position(p), "  " + l.figures(p)}
	if len(l.p99s) > 1 {
		lines = append(lines, "  "+sparkline(l.p99s)+
			l.screen.paint(faint, " p99 by the second, up to "+stats.FormatDuration(time.Duration(slices.Max(l.p99s)))))
	}
	for i, line := range lines {
		lines[i] = ansi.Truncate(line, l.screen.width-1, "…")
	}
	l.replace(strings.Join(lines, "\n")+"\n", len(lines))
}

func (l *Live) position(p *load.Progress) string {
	var text string
	switch window := p.Plan.Window(); {
	case p.Elapsed <= 0:
		text = "warming up"
	case window > 0 && p.Elapsed > window && p.Outstanding == 0:
		text = p.Elapsed.Round(time.Second).String()
	case window > 0 && p.Elapsed > window:
		text = fmt.Sprintf("waiting for the last %s responses", count(uint64(p.Outstanding)))
	case window > 0:
		text = fmt.Sprintf("%s of %s", p.Elapsed.Round(time.Second), window.Round(time.Second))
	case p.Plan.Count == 0:
		text = fmt.Sprintf("%s, %s requests", p.Elapsed.Round(time.Second), count(p.Total.Ended()))
	default:
		text = fmt.Sprintf("%s of %s", count(p.Total.Flows.OK+p.Total.Flows.Failed), count(p.Plan.Count))
	}
	if l.title != "" {
		return l.title + ", " + text
	}
	return text
}

func (l *Live) figures(p *load.Progress) string {
	latency := store.LatencyOf(p.Total.Outcomes(&l.scratch).Latency)
	failures := "errors " + count(p.Total.NotOK())
	if p.Total.NotOK() > 0 {
		failures = l.screen.paint(bad, failures)
	}
	return fmt.Sprintf("%s ok/s  p50 %s  p90 %s  p99 %s  %s",
		stats.FormatNumber(l.rate), ms(latency.P50), ms(latency.P90), ms(latency.P99), failures)
}

func fractionDone(p *load.Progress) (done float64) {
	if window := p.Plan.Window(); window > 0 {
		done = float64(p.Elapsed) / float64(window)
	}
	if p.Plan.Count > 0 {
		done = max(done, float64(p.Total.Flows.OK+p.Total.Flows.Failed)/float64(p.Plan.Count))
	}
	return done
}

func bar(fraction float64, width int, full, empty string) string {
	filled := min(max(int(fraction*float64(width)+0.5), 0), width)
	return strings.Repeat(full, filled) + strings.Repeat(empty, width-filled)
}

func sparkline(values []float64) string {
	levels := []rune("▁▂▃▄▅▆▇█")
	top := max(slices.Max(values), 1)
	line := make([]rune, len(values))
	for i, v := range values {
		line[i] = levels[int(v/top*float64(len(levels)-1))]
	}
	return string(line)
}
