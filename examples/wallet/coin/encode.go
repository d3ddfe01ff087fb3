package coin

import (
	"bytes"
	"crypto/sha256"
	"encoding/binary"
)

const (
	headSize   = len(PublicKey{}) + len(Ref{}) + 2
	inputSize  = 8 + 1 + 8
	outputSize = len(Address{}) + 8
)

// Encoder appends a transaction's bytes: From, Ref, the counts of inputs and of outputs in a byte each,
// the inputs, the outputs and the signature. Numbers are big-endian.
type Encoder func([]byte, *Tx) []byte

// Reflect is the Encoder that is quickest to write.
func Reflect(to []byte, t *Tx) []byte {
	buffer := bytes.NewBuffer(to)
	for _, field := range []any{
		t.From, t.Ref, uint8(len(t.Inputs)), uint8(len(t.Outputs)), t.Inputs, t.Outputs, t.Signature,
	} {
		binary.Write(buffer, binary.BigEndian, field)
	}
	return buffer.Bytes()
}

// Append is the Encoder that is quickest to run.
func Append(to []byte, t *Tx) []byte {
	to = append(append(append(to, t.From[:]...), t.Ref[:]...), uint8(len(t.Inputs)), uint8(len(t.Outputs)))
	for _, input := range t.Inputs {
		to = binary.BigEndian.AppendUint64(append(binary.BigEndian.AppendUint64(to, input.Entry), input.Index),
			uint64(input.Amount))
	}
	for _, output := range t.Outputs {
		to = binary.BigEndian.AppendUint64(append(to, output.To[:]...), uint64(output.Amount))
	}
	return append(to, t.Signature[:]...)
}

// Encode gives the bytes in a slice of their own.
func (encode Encoder) Encode(t *Tx) []byte {
	return encode(make([]byte, 0, size(len(t.Inputs), len(t.Outputs))), t)
}

// IDOf is the SHA-256 of a transaction's bytes before the signature, and is what gets signed.
func IDOf(encoded []byte) Hash { return sha256.Sum256(encoded[:len(encoded)-len(Signature{})]) }

func size(inputs, outputs int) int {
	return headSize + inputs*inputSize + outputs*outputSize + len(Signature{})
}

// Decode undoes an Encoder, and keeps no hold on b. It fails with an Invalid.
func Decode(b []byte) (*Tx, error) {
	if len(b) < headSize || len(b) != size(int(b[headSize-2]), int(b[headSize-1])) {
		return nil, Invalid("a transaction's length does not fit its counts")
	}
	t := &Tx{
		From:    PublicKey(b),
		Ref:     Ref(b[len(PublicKey{}):]),
		Inputs:  make([]Coin, b[headSize-2]),
		Outputs: make([]Output, b[headSize-1]),
	}
	b = b[headSize:]
	for i := range t.Inputs {
		t.Inputs[i], b = Coin{binary.BigEndian.Uint64(b), b[8], int64(binary.BigEndian.Uint64(b[9:]))}, b[inputSize:]
	}
	for i := range t.Outputs {
		t.Outputs[i], b = Output{Address(b), int64(binary.BigEndian.Uint64(b[len(Address{}):]))}, b[outputSize:]
	}
	t.Signature = Signature(b)
	return t, nil
}
