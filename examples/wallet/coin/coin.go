// Package coin is what a transaction is: its parts, its bytes and its signature. It has no state.
package coin

import (
	"crypto/sha256"
	"fmt"
	"slices"
)

// Supply is all the value there is. JavaScript can hold it exactly, and no sum in a transaction can overflow.
const Supply = 1<<53 - 1

// A transaction's limits.
const MaxInputs, MaxOutputs = 64, 16

// These are hexadecimal in JSON.
type (
	// Address is the start of a public key's SHA-256.
	Address [20]byte
	// Hash is a SHA-256.
	Hash [32]byte
	// PublicKey is a compressed secp256k1 point.
	PublicKey [33]byte
	// Signature is ECDSA's R and S.
	Signature [64]byte
)

// Ref is a sender's own name for a transfer. Zero is none.
type Ref [16]byte

// RefOf turns an idempotency key into a Ref.
func RefOf(key string) Ref {
	sum := sha256.Sum256([]byte(key))
	return Ref(sum[:16])
}

// Coin is an output, named by its transaction's place in the ledger.
type Coin struct {
	Entry  uint64 `json:"entry"`
	Index  uint8  `json:"index"`
	Amount int64  `json:"amount"`
}

// Output makes a coin.
type Output struct {
	To     Address `json:"to"`
	Amount int64   `json:"amount"`
}

// Tx spends coins that all belong to one key.
type Tx struct {
	From      PublicKey `json:"from"`
	Ref       Ref       `json:"-"`
	Inputs    []Coin    `json:"inputs"`
	Outputs   []Output  `json:"outputs"`
	Signature Signature `json:"signature"`
}

// Invalid is the error for what could never be accepted.
type Invalid string

func (e Invalid) Error() string { return string(e) }

// CheckAmount returns an Invalid, or nil.
func CheckAmount(amount int64) error {
	if amount < 1 || amount > Supply {
		return Invalid(fmt.Sprintf("an amount is a whole number from 1 to %d", int64(Supply)))
	}
	return nil
}

// Check returns an Invalid, or nil.
func (o Output) Check() error {
	if o.To == (Address{}) {
		return Invalid("the address to pay is missing")
	}
	return CheckAmount(o.Amount)
}

// Check looks at all but the signature and whether the coins exist. It returns an Invalid, or nil.
func (t *Tx) Check() error {
	if len(t.Inputs) < 1 || len(t.Inputs) > MaxInputs || len(t.Outputs) < 1 || len(t.Outputs) > MaxOutputs {
		return Invalid(fmt.Sprintf("a transaction has 1 to %d inputs and 1 to %d outputs", MaxInputs, MaxOutputs))
	}
	var in, out int64
	for i, input := range t.Inputs {
		if err := CheckAmount(input.Amount); err != nil {
			return err
		} else if slices.ContainsFunc(t.Inputs[:i], func(c Coin) bool {
			return c.Entry == input.Entry && c.Index == input.Index
		}) {
			return Invalid("a coin is spent twice")
		}
		in += input.Amount
	}
	for _, output := range t.Outputs {
		if err := output.Check(); err != nil {
			return err
		}
		out += output.Amount
	}
	if in != out {
		return Invalid(fmt.Sprintf("the inputs come to %d and the outputs to %d", in, out))
	}
	return nil
}

// Address is the key's.
func (k PublicKey) Address() Address {
	sum := sha256.Sum256(k[:])
	return Address(sum[:20])
}
