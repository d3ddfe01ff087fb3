package scoring

import (
	"bytes"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"slices"
	"testing"
)

func TestBothEncodingsGiveTheScores(t *testing.T) {
	server := httptest.NewServer(Handler())
	defer server.Close()
	for _, encoding := range []*Encoding{JSON, Binary} {
		call := &Call{Request: Request{
			Candidate{1, 30, 0b11, 20}, []Candidate{{2, 30, 0b11, 0}, {3, 35, 0b110, 10}, {4, 60, 0b100, 20}},
		}}
		if err := (&Client{server.URL, server.Client(), encoding}).Score(t.Context(), call); err != nil ||
			!slices.Equal(call.Scores, []int64{1000, 166 + 150 + 125, 0}) {
			t.Errorf("%s gave %v, %v", encoding.contentType, call.Scores, err)
		}
	}
}

func TestAReusedCallKeepsNoScore(t *testing.T) {
	responses := []string{"[7,8]", "[null,null]", "[1]"}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		io.WriteString(w, responses[0])
		responses = responses[1:]
	}))
	defer server.Close()
	client, call := &Client{server.URL, server.Client(), JSON}, new(Call)
	for _, want := range [][]int64{{7, 8}, {0, 0}, nil} {
		call.Reset()
		call.Candidates = append(call.Candidates, Candidate{}, Candidate{})
		if err := client.Score(t.Context(), call); errors.Is(err, ErrUnavailable) != (want == nil) ||
			want != nil && !slices.Equal(call.Scores, want) {
			t.Errorf("got %v, %v; want %v", call.Scores, err, want)
		}
	}
}

func FuzzBinary(f *testing.F) {
	random := rand.NewChaCha8([32]byte{2})
	for size := range 200 {
		b := make([]byte, size)
		random.Read(b)
		f.Add(b)
	}
	f.Fuzz(func(t *testing.T, b []byte) {
		var request Request
		var scores []int64
		var back bytes.Buffer
		if Binary.readRequest(b, &request) == nil {
			Binary.writeRequest(&back, &request)
			if !bytes.Equal(back.Bytes(), b) {
				t.Errorf("the request %x came back changed", b)
			}
		}
		back.Reset()
		if Binary.readScores(b, &scores) == nil {
			Binary.writeScores(&back, scores)
			if !bytes.Equal(back.Bytes(), b) {
				t.Errorf("the scores %x came back changed", b)
			}
		}
	})
}
