package chaos

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"
)

func setting(name string) Setting {
	return Settings[slices.IndexFunc(Settings, func(s Setting) bool { return s.Name == name })]
}

func TestSettings(t *testing.T) {
	for _, c := range []struct {
		name, text string
		want       Fault // zero for a mistake
	}{
		{"delay", "1.5 S", Fault{Delay: 1500 * time.Millisecond}}, {"delay", "100", Fault{}}, {"delay", "-1s", Fault{}}, {"delay", "2h", Fault{}},
		{"bandwidth", "8Mbit/s", Fault{Bandwidth: 1e6}}, {"bandwidth", "8Mbps", Fault{Bandwidth: 1e6}}, {"bandwidth", "500kB", Fault{Bandwidth: 5e5}}, {"bandwidth", "8Mb", Fault{}},
		{"resets", "35 %", Fault{Resets: 0.35}}, {"resets", "0.35", Fault{Resets: 0.35}}, {"resets", "35", Fault{}},
		{"partition", "Both", Fault{Partition: Requests | Replies}}, {"partition", "up", Fault{}},
	} {
		var got Fault
		if err := setting(c.name).Set(&got, c.text); got != c.want || (err != nil) != (c.want == Fault{}) {
			t.Errorf("%s %s: %+v, %v", c.name, c.text, got, err)
		}
	}
}

func checkSetting(t *testing.T, text string) {
	for _, s := range Settings {
		var f Fault
		if s.Set(&f, text) == nil && (min(f.Delay, f.Jitter, f.Slowdown) < 0 || !(f.Resets+f.Errors+f.Truncations+
			f.TLSFailures+f.TLSStalls <= 1) || f.Bandwidth != 0 && !(f.Bandwidth >= minRate)) {
			t.Fatalf("%s %q: %+v", s.Name, text, f)
		}
	}
	var r, again Route
	if r.SetTo(text) == nil && (again.SetTo(r.To) != nil || again.To != r.To) {
		t.Fatalf("%q gives %q, and that %q", text, r.To, again.To)
	}
}

func TestAnyTextGivesASoundSettingOrAnError(t *testing.T) {
	random, pieces := rand.New(rand.NewPCG(1, 2)), []string{
		"1", "0", "99", ".", "-", "%", "ms", "k", "B", "bit", " ", ":", "[", "]", "http://", "a", "e9", "NaN",
	}
	for range 20_000 {
		text := ""
		for range random.IntN(6) {
			text += pieces[random.IntN(len(pieces))]
		}
		checkSetting(t, text)
	}
}

func FuzzSettings(f *testing.F) {
	f.Add("35%")
	f.Add("http://[::1]:80")
	f.Fuzz(checkSetting)
}

func TestPhasesOfOverlappingFaults(t *testing.T) {
	const s = time.Second
	var got string
	for _, p := range Phases([]FaultWindow{{At: 2 * s, For: 4 * s}, {At: 4 * s, For: 4 * s}, {At: 9 * s}}, 12*s) {
		got += fmt.Sprint(p.Name, " ", p.From, "-", p.To, ":", len(p.Windows), " ")
	}
	if want := "before 0s-2s:0 during 2s-4s:1 during 4s-6s:2 during 6s-8s:1 after 8s-9s:0 during 9s-12s:1 "; got != want {
		t.Error(got)
	}
}

func TestLaddersGrowHarsher(t *testing.T) {
	for _, s := range Settings {
		strengths := FaultWindow{Varied: s}.Strengths(10 * time.Second)
		if (len(strengths) > 20) != (s.Phrase != "") {
			t.Errorf("%s has %d strengths", s.Name, len(strengths))
		}
		for i := 1; i < len(strengths); i++ {
			if a, b := strengths[i-1], strengths[i]; b.Value > a.Value == (s.Unit == Speed) ||
				a.Fault == b.Fault && a.For == b.For {
				t.Errorf("%s: %s, then %s", s.Name, a.Text, b.Text)
			}
		}
	}
}

func TestASettingOfZeroIsNoEffect(t *testing.T) {
	for fault, want := range map[Fault]Effect{
		{Errors: 0.5}: erring, {Delay: time.Second, Reconnect: true}: delaying, {Jitter: time.Second}: delaying,
	} {
		if got, has := (FaultWindow{Fault: fault, Varied: Settings[0]}).Effect(); !has || got != want {
			t.Errorf("%+v: got %d, want %d", fault, got, want)
		}
	}
}
