package browser

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"
)

// startBrowser returns the context of its first tab, from which others can be opened.
func startBrowser(t *testing.T) context.Context {
	var browser string
	for _, name := range []string{"chromium", "chromium-browser", "google-chrome"} {
		browser, _ = exec.LookPath(name)
		if browser != "" {
			break
		}
	}
	if browser == "" {
		t.Skip("Chromium is not on the PATH")
	}
	options := append(chromedp.DefaultExecAllocatorOptions[:], chromedp.ExecPath(browser),
		chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0))
	ctx, expire := context.WithTimeout(context.Background(), 2*time.Minute)
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, closeTab := chromedp.NewContext(ctx)
	t.Cleanup(func() {
		closeTab()
		stopBrowser()
		expire()
	})
	tab{t, ctx}.do(chromedp.Navigate("about:blank"))
	return ctx
}

// tab is a page in a browser.
type tab struct {
	*testing.T
	ctx context.Context
}

// openTab fails the test if the page throws, logs or fetches anything, but for a URL or a logged text that is expected.
func openTab(t *testing.T, browser context.Context, url string, width int64, expected func(string) bool) tab {
	ctx, closeTab := chromedp.NewContext(browser)
	var mu sync.Mutex
	var problems []string
	t.Cleanup(func() {
		closeTab()
		mu.Lock()
		defer mu.Unlock()
		if problems != nil {
			t.Error(strings.Join(problems, "\n"))
		}
	})
	b := tab{t, ctx}
	b.do(chromedp.EmulateViewport(width, 900))
	if err := chromedp.Listen(ctx, func(event any) {
		mu.Lock()
		defer mu.Unlock()
		switch e := event.(type) {
		case *runtime.EventExceptionThrown:
			problems = append(problems, fmt.Sprintf("thrown: %+v", e.ExceptionDetails.Exception))
		case *runtime.EventConsoleAPICalled:
			problems = append(problems, fmt.Sprint("console.", e.Type))
		case *log.EventEntryAdded:
			if !expected(e.Entry.Text) {
				problems = append(problems, "logged: "+e.Entry.Text)
			}
		case *network.EventRequestWillBeSent:
			if !expected(e.Request.URL) && !strings.HasPrefix(e.Request.URL, "data:") {
				problems = append(problems, "fetched: "+e.Request.URL)
			}
		}
	}); err != nil {
		t.Fatal(err)
	}
	b.do(chromedp.Navigate(url))
	return b
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.Fatal(err)
	}
}

// shows waits for a JavaScript expression to have a value, as text.
func (b tab) shows(expression, want string) {
	b.Helper()
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		got, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
		if got == want {
			return
		}
		if err != nil || time.Now().After(deadline) {
			b.Fatalf("%s is %q, want %q; %v", expression, got, want, err)
		}
	}
}
