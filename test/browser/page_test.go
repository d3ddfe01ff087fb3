// Package browser opens brunt's HTML report and the chat's page in a real browser. It is a
// module of its own, so that chromedp stays out of brunt's.
package browser

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/brunt-dev/brunt/internal/diagnose"
	"github.com/brunt-dev/brunt/internal/evidence"
	"github.com/brunt-dev/brunt/internal/report"
	"github.com/brunt-dev/brunt/internal/store"
)

const markup = `</script><img id="intruder" src="x" onerror="throw 1">`

func sample(value float64, calls ...string) evidence.Sample {
	s := evidence.Sample{Value: value}
	for _, name := range calls {
		s.Stack = append(evidence.Stack{{Func: name}}, s.Stack...)
	}
	return s
}

// profiled is a search with markup wherever a service or a user could put it.
func profiled(t *testing.T, encoding float64) report.Profiled {
	run, err := store.Load("../../internal/store/testdata/format1")
	if err != nil {
		t.Fatal(err)
	}
	f := &run.Findings[0]
	run.Target.URL, f.Summary, f.Fix, run.Budget.Rows[0].File, run.Capacity.Steps[0].Reason = markup, markup, markup, markup, markup
	f.Source, run.Warnings = &diagnose.Excerpt{FirstLine: f.Line, Lines: []string{markup}}, []string{markup}
	run.Errors, run.ErrorDetails = map[string]uint64{"protocol": 1}, map[string]string{"protocol": markup}
	for _, in := range run.Timeline {
		run.ServiceTimeline = append(run.ServiceTimeline, evidence.Reading{
			End: in.End, Cores: new(1.0), Collections: new(2.0), RSSBytes: new(3e7), Goroutines: new(40.0),
		})
	}
	return report.Profiled{Run: run, Profiles: diagnose.Profiles{
		CPU:     []evidence.Sample{sample(encoding, "main.serve", "main.encode", "json.Marshal"), sample(0.002, "main.serve", "main.sort"), sample(0.002, markup)},
		Waiting: []evidence.Sample{sample(0.1, "main.serve", "sync.Lock")},
	}}
}

// open fails the test if the report logs or fetches anything.
func open(t *testing.T, run report.Profiled, earlier *report.Profiled, width int64) tab {
	var page bytes.Buffer
	if err := report.HTML(&page, run, earlier); err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(t.TempDir(), "report.html")
	os.WriteFile(file, page.Bytes(), 0o600)
	return openTab(t, startBrowser(t), "file://"+file, width, func(url string) bool { return strings.HasSuffix(url, "/report.html") })
}

const (
	boxes  = `[...document.querySelectorAll(".flame button")]`
	status = `document.querySelector(".status").textContent`
)

func TestPage(t *testing.T) {
	b := open(t, profiled(t, 0.004), nil, 1200)
	b.shows(`document.querySelector("h1").textContent.startsWith("Holds ")`, "true")
	b.shows(`[...document.querySelectorAll("#timeline figcaption")].map(c => c.textContent)`, "Latency,Requests a second,Garbage collections a second,CPU,Memory,Goroutines")
	b.shows(`document.querySelectorAll("#capacity canvas, #percentiles canvas").length >= 2`, "true")
	b.shows(`document.getElementById("intruder")`, "null")
	b.shows(fmt.Sprintf(`document.querySelector("mark").textContent.includes(%q)`, markup), "true")

	// The keyboard alone searches, moves and zooms.
	b.do(chromedp.SendKeys("input[type=search]", "MAIN.enc"))
	b.shows(status, "Matches are 50% of all.")
	b.shows(boxes+`.filter(b => b.className == "found").map(b => b.textContent)`, "main.encode")
	b.do(chromedp.KeyEvent(kb.Tab), chromedp.KeyEvent(kb.ArrowDown), chromedp.KeyEvent(kb.ArrowRight))
	b.shows(status, markup+": 2 ms a request, 25%")
	b.do(chromedp.KeyEvent(kb.ArrowLeft), chromedp.KeyEvent(kb.ArrowDown), chromedp.KeyEvent(kb.Enter))
	b.shows(boxes+`.map(b => b.textContent + " " + b.style.width)`, "all 100%,main.serve 100%,main.encode 100%,json.Marshal 100%")
	b.do(chromedp.KeyEvent(kb.Escape))
	b.shows(boxes+".length", "6")
	b.do(chromedp.Click(".controls button:nth-child(2)"))
	b.shows(boxes+`.map(b => b.textContent)`, "all,main.serve,sync.Lock")

	const paper = `getComputedStyle(document.body).backgroundColor`
	b.shows(paper, "rgb(255, 255, 255)")
	b.do(chromedp.Click("#theme"))
	b.shows(paper, "rgb(21, 24, 29)")
}

func TestDifferenceOnAPhone(t *testing.T) {
	b := open(t, profiled(t, 0.001), new(profiled(t, 0.004)), 360)
	b.shows(`document.documentElement.scrollWidth <= 360`, "true")
	encode := boxes + `.find(b => b.textContent == "main.encode")`
	b.shows(encode+`.className + " " + `+encode+".style.width", "less 20%")
	b.do(chromedp.Click(".controls button:nth-child(3)"))
	b.shows(encode+".style.width", "50%")
}

func TestTheFirstScreenOfAPhoneIsEnoughToActOn(t *testing.T) {
	run, err := store.Load("../../internal/store/testdata/format1")
	if err != nil {
		t.Fatal(err)
	}
	run.Capacity.Target = 5000
	run.Warnings = nil
	run.Warn(store.Routine, "a routine caution")
	run.Warn(store.Doubt, "a doubt")

	b := open(t, report.Profiled{Run: run}, nil, 390)
	b.shows(`document.querySelector("h1").textContent`, "Target missed by 63%: 5,000 req/s needs 2.7 times this capacity.")
	b.shows(`document.querySelector(".warning").getBoundingClientRect().bottom < 700`, "true")
	b.shows(`[...document.querySelectorAll(".answer dt")].map(label => label.textContent)`, "Cause,Fix")
	b.shows(`["a doubt", "a routine caution"].map(text => document.body.innerText.includes(text))`, "true,false")
	b.shows(`document.documentElement.scrollWidth <= 390`, "true")
}
