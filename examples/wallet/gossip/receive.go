package gossip

import (
	"crypto/subtle"
	"encoding/json"
	"errors"
	"net/http"

	"github.com/brunt-dev/brunt/examples/internal/service"
	"github.com/brunt-dev/brunt/examples/wallet/ledger"
)

// Path is where a follower serves Receiver.
const Path = "/gossip"

// Receiver takes entries from whoever has the secret, and answers with its tip once they are on disk.
// It calls heard for each message from a node with the same ledger, which sends one a second at least.
func Receiver(l *ledger.Ledger, secret string, heard func()) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if subtle.ConstantTimeCompare([]byte(service.Bearer(r.Header.Get("Authorization"))), []byte(secret)) != 1 {
			http.Error(w, "the two nodes have different secrets", http.StatusUnauthorized)
		} else if err := receive(l, w, r, heard); errors.Is(err, ledger.ErrStopped) {
			http.Error(w, ledger.ErrStopped.Error(), http.StatusServiceUnavailable)
		} else if err != nil {
			http.Error(w, err.Error(), http.StatusBadRequest)
		} else {
			json.NewEncoder(w).Encode(l.Tip())
		}
	}
}

func receive(l *ledger.Ledger, w http.ResponseWriter, r *http.Request, heard func()) error {
	body, err := service.ReadBody(w, r, maxMessage)
	if err != nil {
		return err
	}
	m, err := decode(body)
	if err != nil {
		return err
	}
	if err := l.Follow(m.first, m.entries); err != nil {
		return err
	} else if m.first > 0 {
		heard()
	}
	return l.SetSynced(m.synced)
}
