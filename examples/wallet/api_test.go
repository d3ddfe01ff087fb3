package main

import (
	"bufio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"

	"github.com/brunt-dev/brunt/examples/wallet/coin"
	"github.com/brunt-dev/brunt/examples/wallet/ledger"
	pb "github.com/brunt-dev/brunt/examples/wallet/walletpb"
	"github.com/brunt-dev/brunt/internal/backend"
)

var shop = coin.Address{0xab, 0xcd}

func TestRetriesPayOnce(t *testing.T) {
	eachPreset(t, func(t *testing.T, preset string) {
		s, _ := start(t, preset)
		w := s.wallet(1000)
		s.grant(w.Address, "first", 1000)
		var retries sync.WaitGroup
		for i := range 200 {
			retries.Go(func() {
				if _, status := s.transfer(w, fmt.Sprint("order ", i%10), payment(shop, 7)); status != 200 {
					t.Errorf("a try gave %d", status)
				}
			})
		}
		retries.Wait()
		if _, status := s.transfer(w, "order 1", payment(shop, 8)); status != 409 {
			t.Errorf("another payment with an old key gave %d", status)
		}
		first := get[historyResponse](s, "/v1/addresses/"+w.Address.String()+"/history?limit=8")
		rest := get[historyResponse](s, fmt.Sprintf("/v1/addresses/%s/history?limit=8&cursor=%d", w.Address, first.Next))
		if s.balance(w.Address) != 930 || s.balance(shop) != 70 || len(first.Moves) != 8 || len(rest.Moves) != 3 ||
			rest.Next != 0 || rest.Moves[2].Change != 1000 {
			t.Errorf("the history is %+v and %+v", first, rest)
		}
		s.checkConserved()
	})
}

func TestManySmallCoinsCanBeSpent(t *testing.T) {
	s, _ := start(t)
	w := s.wallet(1)
	for i := range 299 {
		s.grant(w.Address, fmt.Sprint(i), 1)
	}
	s.grant(w.Address, "large", 500)
	for i, step := range []struct {
		to             coin.Address
		amount, status int
	}{{shop, 520, 200}, {shop, 100, 422}, {w.Address, 64, 200}, {shop, 100, 200}, {shop, 181, 422}} {
		if _, status := s.transfer(w, fmt.Sprint(i), payment(step.to, step.amount)); status != step.status {
			t.Errorf("%+v gave %d", step, status)
		}
	}
	s.checkConserved()
	if s.balance(w.Address) != 180 {
		t.Errorf("%d is left", s.balance(w.Address))
	}
}

func TestWhatIsWrongIsRefusedAndChangesNothing(t *testing.T) {
	eachPreset(t, func(t *testing.T, preset string) {
		s, _ := start(t, preset, "--seal-every=1h")
		w := s.wallet(1000)
		key, _ := coin.NewKey()
		s.grant(key.Public.Address(), "own", 100)
		own := get[coinsResponse](s, "/v1/addresses/"+key.Public.Address().String()+"/coins").Coins
		before := get[statusResponse](s, "/v1/status")
		refused := func(what string, status int) {
			if status < 400 || status > 499 {
				t.Errorf("%s gave %d", what, status)
			}
		}
		bodies := []string{"", "{}", "null", `{"amount":1}`, `{"to":"abcd","amount":1}`, payment(shop, 1) + "1", strings.Repeat(" ", 1<<17)}
		for _, amount := range strings.Fields(`-1 0 -0 1.5 1e2 "5" null true [] 0x10 +1 9007199254740992 9223372036854775807 9223372036854775808 18446744073709551617 -9223372036854775808`) {
			bodies = append(bodies, payment(shop, amount))
		}
		for _, body := range append(bodies, payment(shop, 1_000_000_001)) {
			_, status := s.transfer(w, "k", body)
			refused(body, status)
			refused(body, s.call("POST", "/v1/grants", body, nil, keyHeader, "k"))
		}
		for what, who := range map[string]newWallet{
			"a wrong token": {w.Address, "x"}, "no wallet": {shop, w.Token}, "a faucet": {coin.Address{1}, ""},
		} {
			_, status := s.transfer(who, "k", payment(shop, 1))
			refused(what, status)
		}
		_, status := s.transfer(w, "", payment(shop, 1))
		refused("no key", status)

		submit := func(beforeSigning, afterSigning func(*coin.Tx)) int {
			tx := &coin.Tx{
				From: key.Public, Inputs: slices.Clone(own),
				Outputs: []coin.Output{{To: shop, Amount: 60}, {To: shop, Amount: 40}},
			}
			beforeSigning(tx)
			tx.Signature = key.Sign(coin.IDOf(coin.Append(nil, tx)))
			afterSigning(tx)
			body, _ := json.Marshal(tx)
			return s.call("POST", "/v1/transactions", string(body), nil)
		}
		leave := func(*coin.Tx) {}
		refused("a bent signature", submit(leave, func(tx *coin.Tx) { tx.Signature[5]++ }))
		refused("a changed recipient", submit(leave, func(tx *coin.Tx) { tx.Outputs[0].To[0]++ }))
		refused("a negative output", submit(func(tx *coin.Tx) { tx.Outputs[0].Amount, tx.Outputs[1].Amount = 200, -100 }, leave))
		refused("an overstated coin", submit(func(tx *coin.Tx) { tx.Inputs[0].Amount, tx.Outputs[0].Amount = 200, 160 }, leave))
		if after := get[statusResponse](s, "/v1/status"); after.Tip != before.Tip || after.Written != before.Written {
			t.Errorf("%+v became %+v", before, after)
		}
		if status := submit(leave, leave); status != 200 || s.balance(shop) != 100 {
			t.Errorf("a good one gave %d", status)
		}
	})
}

func TestAWrongPathOrMethodIsRefusedInJSON(t *testing.T) {
	s, _ := start(t)
	for line, want := range map[string]string{"GET /v2": "404 []", "POST /gossip": "404 []", "GET /v1/wallets": "405 [POST]", "DELETE /v1/blocks/1": "405 [GET, HEAD]"} {
		method, path, _ := strings.Cut(line, " ")
		request, _ := http.NewRequest(method, s.origin+path, nil)
		response, err := client.Do(request)
		must(t, err)
		var refusal errorResponse
		err = json.NewDecoder(response.Body).Decode(&refusal)
		response.Body.Close()
		if got := fmt.Sprint(response.StatusCode, response.Header["Allow"]); got != want || refusal.Error == "" {
			t.Errorf("%s gave %s, %+v, %v", line, got, refusal, err)
		}
	}
}

func TestATransferGoesThroughItsStates(t *testing.T) {
	away, err := backend.FreeAddress()
	must(t, err)
	s, disk := start(t, "--peer", "http://"+away)
	w := s.wallet(100)
	path := "/v1/wallets/" + w.Address.String() + "/transfers/"
	var paying sync.WaitGroup
	defer paying.Wait()
	disk.Lock()
	for _, want := range []ledger.State{ledger.Signed, ledger.Pending} { // the second waits for the first
		paying.Go(func() { s.transfer(w, string(want), payment(shop, 1)) })
		backend.Eventually(t, string(want), func() bool {
			var r ledger.Receipt
			return s.call("GET", path+string(want), "", &r) == 200 && r.State == want
		})
	}
	response, err := client.Get(s.origin + path + "pending?watch")
	disk.Unlock()
	must(t, err)
	defer response.Body.Close()
	var last ledger.Receipt
	var seen []ledger.State
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		if data, is := strings.CutPrefix(lines.Text(), "data: "); is {
			must(t, json.Unmarshal([]byte(data), &last))
			seen = append(seen, last.State)
			if last.State == ledger.Confirmed {
				start(t, "--listen", away, "--sealer", s.origin) // until now it could not be synced
			}
		}
	}
	if len(seen) < 3 || seen[0] != ledger.Pending ||
		!slices.Equal(seen[len(seen)-2:], []ledger.State{ledger.Confirmed, ledger.Synced}) {
		t.Errorf("it went %v", seen)
	}
	block := get[ledger.Block](s, fmt.Sprint("/v1/blocks/", last.Height))
	if polled := get[ledger.Receipt](s, "/v1/transactions/"+
		last.ID.String()); polled != last || last.Entry < block.First || last.Entry >= block.Entry {
		t.Errorf("watched %+v, polled %+v, in %+v", last, polled, block)
	}
}

func TestANodeWhoseDiskFailsSaysSoAndEnds(t *testing.T) {
	s, disk := start(t, "--seal-every=1h")
	w := s.wallet(100)
	disk.Lock()
	disk.failure = errors.New("no space left on device")
	disk.Unlock()
	if _, status := s.transfer(w, "k", payment(shop, 1)); status != 503 {
		t.Errorf("it gave %d", status)
	}
	backend.Eventually(t, "the end", func() bool { return s.call("GET", "/healthz", "", nil) == 0 })
	if err := s.stop(); !errors.Is(err, disk.failure) {
		t.Errorf("it ended with %v", err)
	}
}

func TestGRPC(t *testing.T) {
	s, _ := start(t)
	conn, err := grpc.NewClient(strings.TrimPrefix(s.origin, "http://"),
		grpc.WithTransportCredentials(insecure.NewCredentials()))
	must(t, err)
	defer conn.Close()
	rpc, ctx := pb.NewWalletClient(conn), t.Context()
	w, err := rpc.Create(ctx, &pb.CreateRequest{})
	must(t, err)
	_, err = rpc.Grant(ctx, &pb.Payment{To: w.Address, Amount: 100, IdempotencyKey: "g"})
	must(t, err)
	key, _ := coin.NewKey()
	to, signedIn := key.Public.Address().String(), metadata.AppendToOutgoingContext(ctx, "authorization", "Bearer "+w.Token)
	for amount, want := range map[int64]codes.Code{
		-1: codes.InvalidArgument, 1 << 62: codes.InvalidArgument, 101: codes.FailedPrecondition, 30: codes.OK,
	} {
		if _, err := rpc.Transfer(signedIn, &pb.Payment{
			From: w.Address, To: to, Amount: amount, IdempotencyKey: fmt.Sprint(amount),
		}); status.Code(err) != want {
			t.Errorf("%d gave %v", amount, err)
		}
	}
	if _, err := rpc.Transfer(ctx, &pb.Payment{From: w.Address, To: to, Amount: 1, IdempotencyKey: "k"}); status.Code(err) != codes.Unauthenticated {
		t.Errorf("no token gave %v", err)
	}
	stream, err := rpc.Watch(ctx, &pb.Lookup{From: w.Address, IdempotencyKey: "30"})
	must(t, err)
	var last *pb.Receipt
	for r, err := stream.Recv(); err != io.EOF; r, err = stream.Recv() {
		must(t, err)
		last = r
	}
	polled, _ := rpc.Get(ctx, &pb.Lookup{Id: last.Id})
	balance, _ := rpc.Balance(ctx, &pb.Page{Address: w.Address})
	history, _ := rpc.History(ctx, &pb.Page{Address: w.Address, Limit: 1})
	if last.State != "synced" || polled.GetEntry() != last.Entry || balance.GetBalance() != 70 ||
		history.GetNext() != last.Entry || history.Moves[0].Change != -30 {
		t.Errorf("%v; %v; %v; %v", last, polled, balance, history)
	}

	coins, err := rpc.Coins(ctx, &pb.Page{Address: to})
	must(t, err)
	signature := key.Sign(coin.IDOf(coin.Append(nil, &coin.Tx{
		From: key.Public, Inputs: []coin.Coin{{Entry: last.Entry, Amount: 30}},
		Outputs: []coin.Output{{To: shop, Amount: 30}},
	})))
	tx := &pb.Transaction{
		From: fmt.Sprintf("%x", key.Public[:]), Inputs: coins.Coins,
		Outputs: []*pb.Output{{To: shop.String(), Amount: 30}}, Signature: fmt.Sprintf("%x", signature[:]),
	}
	if _, err := rpc.Submit(ctx, tx); err != nil || s.balance(shop) != 30 {
		t.Errorf("a transaction gave %v", err)
	}
}
