package ledger

import (
	"runtime"
	"slices"

	"github.com/brunt-dev/brunt/examples/wallet/coin"
)

// A worker yields after this many signatures, some 2 ms, so that the journal and the network don't wait long for a
// core.
const verifyBatch = 16

type signed struct {
	tx *coin.Tx
	id coin.Hash
}

type check struct {
	signed  []signed
	verdict chan<- bool
}

// verifier has a worker for each core. ECDSA has no arithmetic that makes a batch cheaper: batches only save switches.
type verifier struct {
	checks  chan check
	stopped <-chan struct{}
}

func startVerifier(stopped <-chan struct{}) *verifier {
	v := &verifier{make(chan check, 1024), stopped}
	for range runtime.GOMAXPROCS(0) {
		go v.work()
	}
	return v
}

func (v *verifier) work() {
	for done := 0; ; {
		select {
		case c := <-v.checks:
			c.verdict <- !slices.ContainsFunc(c.signed, func(s signed) bool {
				return !coin.Verify(s.tx.From, s.id, s.tx.Signature)
			})
			done += len(c.signed)
			if done >= verifyBatch {
				done = 0
				runtime.Gosched()
			}
		case <-v.stopped:
			return
		}
	}
}

// verify returns nil if all are good.
func (v *verifier) verify(all ...signed) error {
	verdicts := make(chan bool, (len(all)+verifyBatch-1)/verifyBatch)
	for some := range slices.Chunk(all, verifyBatch) {
		select {
		case v.checks <- check{some, verdicts}:
		case <-v.stopped:
			return ErrStopped
		}
	}
	for range cap(verdicts) {
		select {
		case good := <-verdicts:
			if !good {
				return errUnsigned
			}
		case <-v.stopped:
			return ErrStopped
		}
	}
	return nil
}
