package browser

import (
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp"

	"github.com/brunt-dev/brunt/internal/backend"
)

const (
	lines     = `[...document.querySelectorAll("#log li")].map(line => [...line.children].filter(part => part.tagName != "TIME").map(part => part.textContent).join(": ")).join("|")`
	people    = `[...document.querySelectorAll("#people button")].map(name => name.textContent).join("|")`
	connected = `!document.querySelector("#send").disabled`
)

func startChat(t *testing.T, binary, address string) (kill func()) {
	server := exec.Command(binary, "--listen", address, "--heartbeat", "1s")
	if err := server.Start(); err != nil {
		t.Fatal(err)
	}
	kill = func() {
		server.Process.Kill()
		server.Wait()
	}
	t.Cleanup(kill)
	backend.Eventually(t, "the chat was ready", func() bool {
		response, err := http.Get("http://" + address + "/healthz")
		return err == nil && response.Body.Close() == nil
	})
	return kill
}

// tunnel is a network that can fail in silence. While it is down it takes no new
// connection, and those that were open pass nothing more from a page's next message on.
type tunnel struct {
	address string
	cuts    atomic.Int64
	down    atomic.Bool
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func startTunnel(t *testing.T, to string) *tunnel {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { listener.Close() })
	n := &tunnel{address: listener.Addr().String()}
	pass := func(to, from net.Conn, cuts int64, fromPage bool) {
		io.Copy(writerFunc(func(p []byte) (int, error) {
			// A page's frames are masked, so only its size tells a message from a ping.
			if fromPage && len(p) > 40 && n.down.Load() {
				n.cuts.CompareAndSwap(cuts, cuts+1)
			}
			if n.cuts.Load() != cuts {
				return len(p), nil
			}
			return to.Write(p)
		}), from)
		from.Close()
		if n.cuts.Load() == cuts {
			to.Close()
		}
	}
	go func() {
		for near, err := listener.Accept(); err == nil; near, err = listener.Accept() {
			if n.down.Load() {
				near.Close()
			} else if far, err := net.Dial("tcp", to); err != nil {
				near.Close()
			} else {
				go pass(near, far, n.cuts.Load(), false)
				go pass(far, near, n.cuts.Load(), true)
			}
		}
	}()
	return n
}

func visit(t *testing.T, browser context.Context, address, name string) tab {
	b := openTab(t, browser, "http://"+address+"/?room=r&name="+url.QueryEscape(name), 900, func(text string) bool {
		return strings.HasPrefix(text, "http://"+address) || strings.HasPrefix(text, "WebSocket connection to 'ws://"+address)
	})
	b.shows(connected, "true")
	return b
}

func (b tab) say(text string) {
	b.Helper()
	b.shows(fmt.Sprintf(`(document.querySelector("#text").value = %s, document.querySelector("#send").click(), document.querySelector("#text").value)`, strconv.Quote(text)), "")
}

func (b tab) has(line string) {
	b.Helper()
	b.shows(fmt.Sprintf(`%s.split("|").filter(line => line == %q).length`, lines, line), "1")
}

func TestTwoTabsChat(t *testing.T) {
	t.Parallel()
	browser, binary := startBrowser(t), filepath.Join(t.TempDir(), "chat")
	if output, err := exec.Command("go", "-C", "../../examples", "build", "-o", binary, "./chat").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	address, err := backend.FreeAddress()
	if err != nil {
		t.Fatal(err)
	}
	kill, network := startChat(t, binary, address), startTunnel(t, address)
	const odd = `<i id=intruder>b</i>`
	a, b := visit(t, browser, address, "a"), visit(t, browser, network.address, odd)
	a.shows(people, odd+"|a")
	a.say(markup)
	b.has("a: " + markup)
	b.shows(`document.querySelectorAll("#people button")[1].click()`, "undefined")
	b.say("just you")
	b.shows(`document.querySelector("#recipient").click()`, "undefined")
	for _, either := range []tab{a, b} {
		either.shows(lines, "a: "+markup+"|"+odd+" to a: just you")
		either.shows(`document.querySelectorAll("#intruder").length`, "0")
	}

	// Only its own heartbeat can tell b of this.
	network.down.Store(true)
	b.say("into the void")
	backend.Eventually(t, "the network failed", func() bool { return network.cuts.Load() > 0 })
	a.say("while you were away")
	a.shows(`document.querySelectorAll("#people button")[0].click()`, "undefined")
	a.say("psst")
	a.has("a to " + odd + ": psst")
	b.shows(connected, "false")
	network.down.Store(false)
	b.has("Direct messages came while you were away, and they aren't kept.")
	b.has("a: while you were away")
	b.has("This may not have been sent: into the void")
	b.has("a: " + markup)
	b.shows(lines+`.includes("catch up")`, "false")

	kill()
	a.shows(`document.querySelector("#status").textContent`, "Reconnecting…")
	b.shows(connected, "false")
	startChat(t, binary, address)
	for _, either := range []tab{a, b} {
		either.has("Couldn't catch up: messages from while you were away may be missing.")
		either.shows(people, odd+"|a")
	}
	b.say("back again")
	a.has(odd + ": back again")

	visitor := openTab(t, browser, "http://"+
		address, 400, func(text string) bool { return strings.HasPrefix(text, "http://"+address) })
	visitor.do(chromedp.SendKeys("[name=name]", "c"), chromedp.Click("#join button"))
	visitor.do(chromedp.WaitVisible("#people button"))
	visitor.shows(`document.querySelector("#status").textContent`, "Connected as c")
}
