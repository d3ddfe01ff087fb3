package main

import (
	"context"
	"errors"
	"net"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/brunt-dev/brunt/examples/internal/service"
	"github.com/brunt-dev/brunt/examples/wallet/custody"
	"github.com/brunt-dev/brunt/examples/wallet/gossip"
	"github.com/brunt-dev/brunt/examples/wallet/kv"
	"github.com/brunt-dev/brunt/examples/wallet/ledger"
)

// node is one process's parts.
type node struct {
	config
	ledger   *ledger.Ledger
	custody  *custody.Custody // nil on a follower
	spreader *gossip.Spreader
	heard    atomic.Pointer[time.Time] // when a follower last did, from a node with its ledger
	// closing ends watches, which a shutdown would otherwise wait for.
	closing                 context.Context
	writes, watches, audits semaphore
}

// openNode takes over the store.
func openNode(c config, store kv.Store) (n *node, err error) {
	ring := new(gossip.Ring)
	if c.peers != nil {
		c.ledger.OnSaved = ring.Put
	}
	n = &node{
		config:  c,
		writes:  make(semaphore, maxWrites),
		watches: make(semaphore, maxWatches),
		audits:  make(semaphore, 1),
	}
	n.ledger, err = ledger.Open(store, c.ledger)
	if err != nil {
		return nil, err
	}
	if c.sealer == "" {
		n.custody, err = custody.Open(n.ledger)
		if err != nil {
			return nil, errors.Join(err, n.ledger.Close())
		}
	}
	n.spreader = gossip.NewSpreader(n.ledger, ring, c.peers, c.secret, c.sealer == "")
	return n, nil
}

// serve runs until ctx ends or a write fails, and closes the ledger.
func (n *node) serve(ctx context.Context, listener net.Listener) error {
	ctx, stop := context.WithCancel(ctx)
	n.closing = ctx
	var background sync.WaitGroup
	background.Go(func() { n.spreader.Run(ctx) })
	background.Go(func() {
		n.sealUntilStopped(ctx)
		stop()
	})
	web, rpc := n.routes(), n.grpcServer()
	err := service.Serve(ctx, listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.ProtoMajor == 2 && strings.HasPrefix(r.Header.Get("Content-Type"), "application/grpc") {
			outlast(w)
			rpc.ServeHTTP(w, r)
		} else {
			web.ServeHTTP(w, r)
		}
	}))
	stop()
	background.Wait()
	return errors.Join(err, n.ledger.Err(), n.ledger.Close())
}

// outlast gives a response the time that a watch may take.
func outlast(w http.ResponseWriter) {
	deadline, control := time.Now().Add(maxWatch+service.Patience), http.NewResponseController(w)
	control.SetReadDeadline(deadline)
	control.SetWriteDeadline(deadline)
}

func (n *node) sealUntilStopped(ctx context.Context) {
	var ticks <-chan time.Time
	if n.sealer == "" {
		ticks = time.Tick(n.sealEvery)
	}
	for {
		select {
		case now := <-ticks:
			n.ledger.Seal(now, n.peers == nil) // its only error is the next case
		case <-n.ledger.Stopped():
			return
		case <-ctx.Done():
			return
		}
	}
}
