package gateway

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"
)

// A request that is cut closes its connection, and the kernel delivers only the bytes that it has by then. So no
// request may begin while the gateway still holds a part of the previous response.
func TestAPipelinedRequestWaitsUntilThePreviousResponseIsSent(t *testing.T) {
	const clients, bodySize = 8, 3800
	r := serialRig(t)
	response := fmt.Sprintf("HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%s", bodySize, strings.Repeat("x", bodySize))
	var forwarded [clients]atomic.Int64
	r.run(r.upstream("", r.rawBackend(func(c net.Conn, in *bufio.Reader) {
		for request, err := http.ReadRequest(in); err == nil; request, err = http.ReadRequest(in) {
			client, _ := strconv.Atoi(request.URL.RawQuery)
			forwarded[client].Add(1)
			io.WriteString(c, response)
		}
	})) + oneRoute)

	// The clients ask for more than their sockets hold, and read nothing.
	var conns [clients]net.Conn
	for client := range conns {
		conns[client], _ = r.dial("")
		request := fmt.Sprintf("GET /?%d HTTP/1.1\r\nHost: h\r\n\r\n", client)
		go io.WriteString(conns[client], strings.Repeat(request, 20_000))
	}
	var counts [clients]int64
	for before := [clients]int64{-1}; counts != before || counts[0] == 0; {
		before = counts
		time.Sleep(300 * time.Millisecond)
		for client := range counts {
			counts[client] = forwarded[client].Load()
		}
	}

	for client, conn := range conns {
		inKernel := r.queuedBytes(conn.RemoteAddr(), conn.LocalAddr())
		start := make([]byte, bodySize)
		_, err := io.ReadFull(conn, start)
		r.must(err)
		responseSize := strings.Index(string(start), "\r\n\r\n") + 4 + bodySize
		if whole := inKernel / int64(responseSize); counts[client] > whole+1 {
			t.Errorf("request %d was forwarded when the kernel had %d responses", counts[client], whole)
		}
	}
}

// queuedBytes returns how many bytes one end of a loopback connection has written that the other has not read.
func (r *rig) queuedBytes(from, to net.Addr) int64 {
	const sendQueue, receiveQueue = 0, 1
	queued := func(local, remote net.Addr, queue int) int64 {
		ends := fmt.Sprintf("0100007F:%04X 0100007F:%04X ", local.(*net.TCPAddr).Port, remote.(*net.TCPAddr).Port)
		var sizes [2]int64
		// The table may skip a row while other sockets come and go.
		r.eventually("the socket is listed", func() bool {
			table, err := os.ReadFile("/proc/net/tcp")
			r.must(err)
			_, row, _ := strings.Cut(string(table), ends)
			var state int
			_, err = fmt.Sscanf(row, "%x %x:%x", &state, &sizes[sendQueue], &sizes[receiveQueue])
			return err == nil
		})
		return sizes[queue]
	}
	return queued(from, to, sendQueue) + queued(to, from, receiveQueue)
}

// Input that reaches a closed socket makes the kernel drop what it has not yet delivered.
func TestALateReaderGetsAWholeResponseHoweverTheConnectionEnds(t *testing.T) {
	const (
		size   = 300 << 10
		large  = "GET /large HTTP/1.1\r\nHost: h\r\n\r\n"
		oldGet = " HTTP/1.0\r\nHost: h\r\nConnection: keep-alive\r\n\r\n"
	)
	for name, c := range map[string]struct {
		first, later string
		drains       bool
		endsInReset  bool
	}{
		"a drain, with a request on its way": {first: large, later: large, drains: true},
		"a stray line after the last request": {
			first: "POST /large HTTP/1.1\r\nHost: h\r\nConnection: close\r\nContent-Length: 1\r\n\r\na", later: "\r\n",
		},
		"the next response breaks": {first: large + "GET /broken HTTP/1.1\r\nHost: h\r\n\r\n", later: large},
		"the next response breaks, and has no length": {
			first: "GET /large" + oldGet + "GET /broken" + oldGet, endsInReset: true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			everyWay(t, func(r *rig) {
				r.runBefore(func(w http.ResponseWriter, request *http.Request) {
					if request.URL.Path == "/broken" {
						io.WriteString(w, "part")
						w.(http.Flusher).Flush()
						panic(http.ErrAbortHandler)
					}
					w.Header().Set("Content-Length", strconv.Itoa(size))
					w.Write(make([]byte, size))
				})
				conn, responses := r.dial(c.first)
				r.eventually("the kernel has the response", func() bool {
					return r.queuedBytes(conn.RemoteAddr(), conn.LocalAddr()) > size
				})
				if c.drains {
					go r.drain()
				}
				// A drain closes an idle connection after half a second.
				time.Sleep(800 * time.Millisecond)
				io.WriteString(conn, c.later)
				time.Sleep(100 * time.Millisecond)

				response, err := http.ReadResponse(responses, nil)
				r.must(err)
				received, err := io.Copy(io.Discard, response.Body)
				r.same("the first response", []any{received, err}, []any{size, nil})
				_, err = io.Copy(io.Discard, responses)
				r.same("a reset", errors.Is(err, syscall.ECONNRESET), c.endsInReset)
				conn.Close()
			}, func(w way) bool { return w.name == "http1" || w.name == "tls" })
		})
	}
}

func TestADrainCountsAResponseThatItsClientHasNotTaken(t *testing.T) {
	const size = 300 << 10
	r := plainRig(t)
	r.run(r.upstream("", r.backend(says(strings.Repeat("x", size)))) + oneRoute + "limits: {drain: 2s}")
	conn, responses := r.dial("GET / HTTP/1.1\r\nHost: h\r\nConnection: close\r\n\r\n")
	r.await(`requests_total{code="2xx",route="/"}`, 1)
	r.same("cut", r.drain(), 1)
	response, err := http.ReadResponse(responses, nil)
	r.must(err)
	received, err := io.Copy(io.Discard, response.Body)
	r.same("what the kernel still delivers", []any{received, err}, []any{size, nil})
	conn.Close()
}
