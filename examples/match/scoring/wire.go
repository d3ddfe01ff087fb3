package scoring

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"errors"
)

// Encoding is how requests and scores travel. The server answers in that of the request.
type Encoding struct {
	contentType  string
	writeRequest func(*bytes.Buffer, *Request)
	readRequest  func([]byte, *Request) error
	writeScores  func(*bytes.Buffer, []int64)
	readScores   func([]byte, *[]int64) error
}

// JSON has a Request, and an array of numbers.
var JSON = &Encoding{
	contentType:  "application/json",
	writeRequest: func(b *bytes.Buffer, r *Request) { json.NewEncoder(b).Encode(r) },
	readRequest:  func(b []byte, r *Request) error { return json.Unmarshal(b, r) },
	writeScores:  func(b *bytes.Buffer, scores []int64) { json.NewEncoder(b).Encode(scores) },
	readScores:   func(b []byte, scores *[]int64) error { return json.Unmarshal(b, scores) },
}

// Binary has the same numbers in the same order, each in eight bytes, little-endian.
var Binary = &Encoding{
	contentType: "application/octet-stream",
	writeRequest: func(b *bytes.Buffer, r *Request) {
		writeCandidate(b, r.Seeker)
		for _, c := range r.Candidates {
			writeCandidate(b, c)
		}
	},
	readRequest: func(b []byte, r *Request) error {
		if len(b) == 0 || len(b)%candidateSize != 0 {
			return errRagged
		}
		r.Seeker, r.Candidates = readCandidate(b), make([]Candidate, len(b)/candidateSize-1)
		for i := range r.Candidates {
			r.Candidates[i] = readCandidate(b[(i+1)*candidateSize:])
		}
		return nil
	},
	writeScores: writeNumbers,
	readScores: func(b []byte, scores *[]int64) error {
		if len(b)%8 != 0 {
			return errRagged
		}
		for *scores = (*scores)[:0]; len(b) > 0; b = b[8:] {
			*scores = append(*scores, readNumber(b))
		}
		return nil
	},
}

const candidateSize = 4 * 8

var errRagged = errors.New("the body does not have whole records")

func writeNumbers(b *bytes.Buffer, numbers []int64) {
	b.Grow(8 * len(numbers))
	for _, n := range numbers {
		b.Write(binary.LittleEndian.AppendUint64(b.AvailableBuffer(), uint64(n)))
	}
}

func writeCandidate(b *bytes.Buffer, c Candidate) {
	writeNumbers(b, []int64{c.ID, c.Age, c.Interests, c.Km})
}

func readNumber(b []byte) int64 { return int64(binary.LittleEndian.Uint64(b)) }

func readCandidate(b []byte) Candidate {
	return Candidate{readNumber(b), readNumber(b[8:]), readNumber(b[16:]), readNumber(b[24:])}
}
