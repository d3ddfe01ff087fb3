package pages

import (
	"bufio"
	"context"
	"io"
	"net"
	"net/http"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"
)

func TestASilentSiteIsWaitedForInFullOnlyOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var answers atomic.Bool
		site, _ := New("service:80", Access{Dial: func(context.Context, string, string) (net.Conn, error) {
			client, server := net.Pipe()
			go func() {
				http.ReadRequest(bufio.NewReader(server))
				if answers.Load() {
					io.WriteString(server, "HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n")
				}
			}()
			return client, nil
		}})
		const profile = 3 * time.Second
		for i, fetch := range []struct {
			answers      bool
			within, want time.Duration
		}{
			{false, time.Second, time.Second},
			{false, Patience, Patience},
			{false, Patience, shortPatience},
			{false, profile + Patience, profile + shortPatience},
			{true, Patience, 0},
			{false, Patience, Patience},
		} {
			answers.Store(fetch.answers)
			began := time.Now()
			_, err := site.Fetch(t.Context(), "", nil, fetch.within, 1)
			if took := time.Since(began); took != fetch.want || (err == nil) != fetch.answers {
				t.Errorf("fetch %d took %s, want %s: %v", i, took, fetch.want, err)
			}
		}
	})
}
