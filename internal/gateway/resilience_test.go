package gateway

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/brunt-dev/brunt/internal/backend"
)

func TestAConnectionIsNotUsedNearItsKeepAliveTimeout(t *testing.T) {
	r := plainRig(t)
	var connections atomic.Int64
	r.run(r.upstream("", r.rawBackend(func(c net.Conn, in *bufio.Reader) {
		number := connections.Add(1)
		for request, err := http.ReadRequest(in); err == nil; request, err = http.ReadRequest(in) {
			const response = "HTTP/1.1 200 OK\r\nKeep-Alive: timeout=%s, max=100\r\nContent-Length: 1\r\n\r\n%d"
			fmt.Fprintf(c, response, request.URL.Path[1:], number)
		}
	})) + oneRoute)
	r.same("a long timeout", []answer{r.post("/600", ""), r.post("/1", "")}, "[200 1 200 1]")
	time.Sleep(600 * time.Millisecond)
	r.same("a short one, and none", []answer{r.post("/0", ""), r.post("/0", "")}, "[200 2 200 3]")
}

func TestARestartedServerIsUsedBeforeItsChecksPass(t *testing.T) {
	r := plainRig(t)
	address := must(backend.FreeAddress())
	r.run(r.upstream("breaker: false, health: {path: /, every: 1h, fails: 1}", "http://"+address) + oneRoute)
	r.await(serversDown, 1)
	server := &http.Server{Handler: says("back")}
	defer server.Close()
	go server.Serve(must(net.Listen("tcp", address)))
	r.same("at once", r.post("/", "a"), "200 back")
}

func TestAServerThatAloneHangsIsEjected(t *testing.T) {
	r := plainRig(t)
	hung := r.backend(func(_ http.ResponseWriter, request *http.Request) { <-request.Context().Done() })
	r.run(r.upstream("breaker: false, timeout: 200ms", hung, r.backend(says("ok"))) + oneRoute)
	r.eventually("it is ejected", func() bool {
		r.get("/")
		return strings.Contains(r.log.String(), `"server ejected" upstream=api server=`+hung)
	})
}

func TestAPathThatAlwaysFailsCostsOthersNothing(t *testing.T) {
	for _, balance := range []string{"least-loaded", "round-robin", "hash, hash_by: 'header:User'"} {
		t.Run(balance, func(t *testing.T) {
			r := plainRig(t)
			var flaked atomic.Bool
			serve := func(w http.ResponseWriter, request *http.Request) {
				switch path := request.URL.Path; {
				case strings.HasPrefix(path, "/bad"), path == "/flaky" && !flaked.Swap(true):
					w.WriteHeader(502)
				case path == "/crash":
					panic(http.ErrAbortHandler)
				default:
					io.WriteString(w, "ok")
				}
			}
			r.run(r.upstream("breaker: false, balance: "+balance, r.backend(serve), r.backend(serve)) + oneRoute)
			for _, burst := range []int{1, 20} {
				for i := range 40 {
					for j := range burst {
						r.get([]string{"/bad", fmt.Sprint("/bad/", i, j), "/crash"}[i%3], user(0))
					}
					r.same("another path", r.get("/good", user(i)), "200 ok")
				}
			}
			r.same("a retry", r.get("/flaky"), "200 ok")
			r.same("ejected", strings.Contains(r.log.String(), "ejected"), false)
		})
	}
}
