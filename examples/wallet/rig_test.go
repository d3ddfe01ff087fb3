package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"testing"

	"github.com/brunt-dev/brunt/examples/wallet/coin"
	"github.com/brunt-dev/brunt/examples/wallet/kv"
	"github.com/brunt-dev/brunt/examples/wallet/ledger"
)

// TestMain lets a test start the service as a process, in order to kill it.
func TestMain(m *testing.M) {
	if os.Getenv("WALLET_TEST_CHILD") != "" {
		main()
		return
	}
	os.Setenv("WALLET_SECRET", "sixteen letters!")
	os.Exit(m.Run())
}

func command(t *testing.T, arguments ...string) *exec.Cmd {
	child := exec.CommandContext(t.Context(), os.Args[0], arguments...)
	child.Env = append(os.Environ(), "WALLET_TEST_CHILD=1")
	return child
}

func eachPreset(t *testing.T, test func(t *testing.T, preset string)) {
	for _, preset := range []string{"first-draft", "tuned"} {
		t.Run(preset, func(t *testing.T) { test(t, "--preset="+preset) })
	}
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// site is a node as its clients see it.
type site struct {
	t      *testing.T
	origin string
	stop   func() error
}

// gated holds up writes while its lock is held.
type gated struct {
	kv.Store
	sync.Mutex
	failure error
}

func (g *gated) Write(changes []kv.Change) error {
	g.Lock()
	defer g.Unlock()
	if g.failure != nil {
		return g.failure
	}
	return g.Store.Write(changes)
}

func start(t *testing.T, arguments ...string) (site, *gated) {
	c, err := readConfig(append([]string{"--listen=127.0.0.1:0", "--seal-every=10ms", "--data", t.TempDir()}, arguments...))
	must(t, err)
	store, err := kv.Open(c.store, c.data)
	must(t, err)
	disk := &gated{Store: store}
	n, err := openNode(c, disk)
	must(t, err)
	listener, err := net.Listen("tcp", c.listen)
	must(t, err)
	ctx, cancel := context.WithCancel(context.Background())
	ended := make(chan error)
	go func() { ended <- n.serve(ctx, listener) }()
	s := site{t, "http://" + listener.Addr().String(), sync.OnceValue(func() error {
		client.CloseIdleConnections()
		cancel()
		return <-ended
	})}
	t.Cleanup(func() { s.stop() })
	return s, disk
}

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 100}}

// call returns the status, or zero if there was no answer. Headers come in pairs.
func (s site) call(method, path, body string, into any, headers ...string) int {
	request, _ := http.NewRequest(method, s.origin+path, strings.NewReader(body))
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	response, err := client.Do(request)
	if err != nil {
		return 0
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode == 200 && into != nil && json.Unmarshal(text, into) != nil {
		return 0
	}
	return response.StatusCode
}

func get[T any](s site, path string) (response T) {
	s.t.Helper()
	if status := s.call("GET", path, "", &response); status != 200 {
		s.t.Fatalf("%s gave %d", path, status)
	}
	return response
}

func (s site) balance(a coin.Address) int64 {
	return get[balanceResponse](s, "/v1/addresses/"+a.String()).Balance
}

func payment(to coin.Address, amount any) string {
	return fmt.Sprintf(`{"to":"%s","amount":%v}`, to, amount)
}

func (s site) grant(to coin.Address, key string, amount int64) {
	s.t.Helper()
	if status := s.call("POST", "/v1/grants", payment(to, amount), nil, keyHeader, key); status != 200 {
		s.t.Fatalf("a grant gave %d", status)
	}
}

func (s site) wallet(funds int64) (w newWallet) {
	s.t.Helper()
	if status := s.call("POST", "/v1/wallets", "", &w); status != 200 {
		s.t.Fatalf("a new wallet gave %d", status)
	}
	s.grant(w.Address, "first", funds)
	return w
}

func (s site) transfer(w newWallet, key, body string) (r ledger.Receipt, status int) {
	status = s.call("POST", "/v1/wallets/"+w.Address.String()+"/transfers", body, &r, "Authorization", "Bearer "+w.Token, keyHeader, key)
	return r, status
}

func (s site) checkConserved() {
	s.t.Helper()
	if audit := get[ledger.Audit](s, "/v1/audit"); audit.Value != coin.Supply || !audit.Conserved {
		s.t.Errorf("%+v", audit)
	}
}
