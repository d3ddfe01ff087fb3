package accesslog

import (
	"cmp"
	"encoding/json"
	"io"
	"log/slog"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestWhatDoesNotFitIsCounted(t *testing.T) {
	const lines, length = 3 * Room / 1024, 1024
	var dropped atomic.Uint64
	stalled, to := io.Pipe()
	l := New(to, 2, &dropped, nil)
	for range lines {
		l.Add(1, []byte(strings.Repeat("a", length-1)+"\n"))
	}
	go l.Close()
	written, _ := io.Copy(io.Discard, stalled)
	if dropped.Load() == 0 || uint64(written/length)+dropped.Load() != lines {
		t.Errorf("%d bytes were written and %d lines dropped", written, dropped.Load())
	}
}

type counted struct {
	io.Writer
	closes atomic.Int32
}

func (c *counted) Close() error {
	c.closes.Add(1)
	return nil
}

func TestEachWriterIsClosedOnce(t *testing.T) {
	stalled, to := io.Pipe()
	first, skipped, last := &counted{Writer: to}, new(counted), new(counted)
	l := New(first, 2, new(atomic.Uint64), slog.New(slog.DiscardHandler))
	l.Add(1, []byte("a\n"))
	stalled.Read(make([]byte, 1)) // the rest of the line holds up the log
	l.Redirect(skipped)
	l.Redirect(last)
	stalled.Close()
	l.Close()
	for i, w := range []*counted{first, skipped, last} {
		if w.closes.Load() != 1 {
			t.Errorf("writer %d was closed %d times", i, w.closes.Load())
		}
	}
}

func TestSecretsInTargets(t *testing.T) {
	for target, want := range map[string]string{
		"/a?b=c&api_key=x/y&Token=z":                                            "/a?b=c&api_key=REDACTED&Token=REDACTED",
		"/a;jsessionid=1/b?to=/c?sig=1":                                         "/a;jsessionid=REDACTED/b?to=REDACTED",
		"/?password=a;b?c&next=%2Fcb%3Ftoken%3Dx&page=2":                        "/?password=REDACTED&next=REDACTED&page=2",
		"/reset/9f86d081884c7d659a2feaa0c55ad015/x":                             "/reset/REDACTED/x",
		"/?t=eyJhbGciOiJIUzI1NiJ9.e30.ab-cd":                                    "/?t=REDACTED",
		"/orders/123e4567-e89b-12d3-a456-426614174000?a=1":                      "",
		"/posts/507f1f77bcf86cd799439011/the-10-best-ways-to-load-test-in-2026": "",
	} {
		if got := string(appendTarget(nil, target)); got != cmp.Or(want, target) {
			t.Errorf("%s is logged as %s", target, got)
		}
	}
}

func TestUserinfoIsNotLoggedAsTheHost(t *testing.T) {
	line := string((&Entry{Host: "ada:hunter2@shop.test"}).Append(nil))
	if !strings.Contains(line, `"host":"shop.test"`) {
		t.Error(line)
	}
}

func FuzzLine(f *testing.F) {
	f.Add("/a?b=\"\\\x1b", "é😀\xff\n")
	f.Fuzz(func(t *testing.T, target, agent string) {
		var read struct {
			Agent string `json:"user_agent"`
		}
		line := (&Entry{Target: target, UserAgent: agent}).Append(nil)
		if err := json.Unmarshal(line, &read); err != nil || read.Agent != string([]rune(agent)) ||
			strings.ContainsFunc(string(line[:len(line)-1]), func(r rune) bool { return r < ' ' || r > '~' }) {
			t.Fatalf("%q: %v", line, err)
		}
	})
}

type disk struct {
	strings.Builder
	room atomic.Int64
}

func (d *disk) Close() error { return nil }

func (d *disk) Write(text []byte) (int, error) {
	n, _ := d.Builder.Write(text[:min(len(text), int(d.room.Load()))])
	d.room.Add(int64(-n))
	if n < len(text) {
		return n, io.ErrShortWrite
	}
	return n, nil
}

func TestAFullDiskIsReportedAndSpoilsNoLaterLine(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var said strings.Builder
		var dropped atomic.Uint64
		to := new(disk)
		l := New(to, 2, &dropped, slog.New(slog.NewTextHandler(&said, nil)))
		for i, lines := range []string{"one\ntwo\n", "three\n", "four\n"} {
			to.room.Store([]int64{6, 0, 100}[i])
			l.Add(1, []byte(lines))
			time.Sleep(time.Second + time.Millisecond)
		}
		l.Close()
		if to.String() != "one\ntw\nfour\n" || dropped.Load() != 2 || strings.Count(said.String(), "being lost") != 1 {
			t.Errorf("%q, %d dropped; %s", to.String(), dropped.Load(), &said)
		}
	})
}
