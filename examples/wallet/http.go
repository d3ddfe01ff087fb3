package main

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/examples/internal/service"
	"github.com/brunt-dev/brunt/examples/wallet/coin"
	"github.com/brunt-dev/brunt/examples/wallet/gossip"
	"github.com/brunt-dev/brunt/examples/wallet/ledger"
)

const keyHeader = "Idempotency-Key"

type (
	balanceResponse struct {
		Balance int64 `json:"balance"`
	}
	coinsResponse struct {
		Coins []coin.Coin `json:"coins"`
		Next  uint64      `json:"next,omitzero"`
	}
	historyResponse struct {
		Moves []ledger.Move `json:"moves"`
		Next  uint64        `json:"next,omitzero"`
	}
	statusResponse struct {
		ledger.Tip
		Written uint64        `json:"written"`
		Peers   []gossip.Peer `json:"peers"`
		Heard   *time.Time    `json:"heard,omitzero"`
	}
	errorResponse struct {
		Error string `json:"error"`
	}
)

func (n *node) routes() http.Handler {
	mux := http.NewServeMux()
	mux.Handle("POST /v1/wallets", reading(n, func(*http.Request) (newWallet, error) { return n.create() }))
	mux.Handle("POST /v1/grants", taking(n, func(r *http.Request, payment coin.Output) (ledger.Receipt, error) {
		return n.grant(r.Context(), r.Header.Get(keyHeader), payment)
	}))
	mux.Handle("POST /v1/wallets/{address}/transfers", taking(n, func(r *http.Request, payment coin.Output) (ledger.Receipt, error) {
		return n.transfer(r.Context(), r.PathValue("address"),
			r.Header.Get("Authorization"), r.Header.Get(keyHeader), payment)
	}))
	mux.Handle("POST /v1/transactions",
		taking(n, func(_ *http.Request, t coin.Tx) (ledger.Receipt, error) { return n.submit(&t) }))
	mux.HandleFunc("GET /v1/wallets/{address}/transfers/{key}", n.serveReceipt)
	mux.HandleFunc("GET /v1/transactions/{id}", n.serveReceipt)
	mux.Handle("GET /v1/addresses/{address}", reading(n, func(r *http.Request) (response balanceResponse, err error) {
		response.Balance, err = n.balance(r.PathValue("address"))
		return response, err
	}))
	mux.Handle("GET /v1/addresses/{address}/coins", paging(n, func(p page) (response coinsResponse, err error) {
		response.Coins, response.Next, err = n.coins(p)
		return response, err
	}))
	mux.Handle("GET /v1/addresses/{address}/history", paging(n, func(p page) (response historyResponse, err error) {
		response.Moves, response.Next, err = n.history(p)
		return response, err
	}))
	mux.Handle("GET /v1/blocks/{height}", reading(n, func(r *http.Request) (ledger.Block, error) {
		height, err := wholeNumber("the height", r.PathValue("height"))
		if err != nil {
			return ledger.Block{}, err
		}
		return n.ledger.Block(height)
	}))
	mux.Handle("GET /v1/audit", reading(n, func(*http.Request) (ledger.Audit, error) { return n.audit() }))
	mux.Handle("GET /v1/status", reading(n, func(*http.Request) (statusResponse, error) {
		return statusResponse{n.ledger.Tip(), n.ledger.Written(), n.spreader.Peers(), n.heard.Load()}, n.ledger.Err()
	}))
	mux.Handle("GET /healthz", reading(n, func(*http.Request) (string, error) { return "ok", n.ledger.Err() }))
	if n.sealer != "" {
		mux.Handle("POST "+gossip.Path,
			gossip.Receiver(n.ledger, n.secret, func() { n.heard.Store(new(time.Now().UTC())) }))
	}
	mux.HandleFunc(anyPath, func(w http.ResponseWriter, r *http.Request) {
		respond(n, w, r, "", unrouted(mux, w.Header(), r))
	})
	return mux
}

const anyPath = "/"

// unrouted is the mux's own 404 or 405, which that would give in plain text.
func unrouted(mux *http.ServeMux, response http.Header, r *http.Request) service.Refusal {
	var allowed []string
	for _, method := range []string{http.MethodGet, http.MethodHead, http.MethodPost} {
		if _, pattern := mux.Handler(&http.Request{Method: method, URL: r.URL}); pattern != anyPath {
			allowed = append(allowed, method)
		}
	}
	if allowed == nil {
		return service.Refusal{Status: http.StatusNotFound, Reason: "there is no such path"}
	}
	response.Set("Allow", strings.Join(allowed, ", "))
	return service.Refusal{Status: http.StatusMethodNotAllowed, Reason: "the path does not take that method"}
}

func reading[Response any](n *node, do func(*http.Request) (Response, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		response, err := do(r)
		respond(n, w, r, response, err)
	}
}

func taking[Body, Response any](n *node, do func(*http.Request, Body) (Response, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var response Response
		body, err := service.ReadJSON[Body](w, r)
		if err == nil {
			response, err = do(r, body)
		}
		respond(n, w, r, response, err)
	}
}

func paging[Response any](n *node, do func(page) (Response, error)) http.HandlerFunc {
	return reading(n, func(r *http.Request) (response Response, err error) {
		p, query := page{address: r.PathValue("address")}, r.URL.Query()
		p.cursor, err = wholeNumber("the cursor", query.Get("cursor"))
		if err != nil {
			return response, err
		}
		p.limit, err = wholeNumber("the limit", query.Get("limit"))
		if err != nil {
			return response, err
		}
		return do(p)
	})
}

// wholeNumber is zero for no text.
func wholeNumber(what, text string) (uint64, error) {
	number, err := strconv.ParseUint(text, 10, 64)
	if err != nil && text != "" {
		return 0, service.Invalid(what + " is a whole number")
	}
	return number, nil
}

func respond[Response any](n *node, w http.ResponseWriter, r *http.Request, response Response, err error) {
	w.Header().Set("Content-Type", "application/json")
	if err == nil {
		json.NewEncoder(w).Encode(response)
		return
	}
	refusal := refusalOf(err)
	switch refusal.Status {
	case http.StatusTemporaryRedirect:
		w.Header().Set("Location", n.sealer+r.URL.RequestURI())
	case http.StatusServiceUnavailable:
		w.Header().Set("Retry-After", "1")
	case http.StatusUnauthorized:
		w.Header().Set("WWW-Authenticate", "Bearer")
	}
	w.WriteHeader(refusal.Status)
	json.NewEncoder(w).Encode(errorResponse{refusal.Reason})
}

// serveReceipt answers once, or with ?watch sends server-sent events.
func (n *node) serveReceipt(w http.ResponseWriter, r *http.Request) {
	l := lookup{r.PathValue("id"), r.PathValue("address"), r.PathValue("key")}
	if !r.URL.Query().Has("watch") {
		receipt, err := n.find(l)
		respond(n, w, r, receipt, err)
		return
	}
	outlast(w)
	began := false
	err := n.watch(r.Context(), l, func(receipt ledger.Receipt) error {
		w.Header().Set("Content-Type", "text/event-stream")
		data, _ := json.Marshal(receipt)
		fmt.Fprintf(w, "data: %s\n\n", data)
		began = true
		if http.NewResponseController(w).Flush() != nil {
			return service.Invalid("the client has gone")
		}
		return nil
	})
	if err != nil && !began {
		respond(n, w, r, ledger.Receipt{}, err)
	} else if err != nil {
		data, _ := json.Marshal(errorResponse{refusalOf(err).Reason})
		fmt.Fprintf(w, "event: error\ndata: %s\n\n", data)
	}
}
