package gateway

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

// A request that is cut closes its connection, and the kernel delivers only the bytes that it has by then. So no
// request may begin while the gateway still holds a part of the previous response.
func TestAPipelinedRequestWaitsUntilThePreviousResponseIsSent(t *testing.T) {
	const clients, bodySize = 8, 3800
	r := plainRig(t)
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
		ends := fmt.Sprintf("0100007F:%04X 0100007F:%04X 01 ", local.(*net.TCPAddr).Port, remote.(*net.TCPAddr).Port)
		var sizes [2]int64
		// The table may skip a row while other sockets come and go.
		r.eventually("the socket is listed", func() bool {
			table, err := os.ReadFile("/proc/net/tcp")
			r.must(err)
			_, row, _ := strings.Cut(string(table), ends)
			_, err = fmt.Sscanf(row, "%x:%x", &sizes[sendQueue], &sizes[receiveQueue])
			return err == nil
		})
		return sizes[queue]
	}
	return queued(from, to, sendQueue) + queued(to, from, receiveQueue)
}
