package message

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"
	"testing/iotest"
)

const (
	post    = "POST /a HTTP/1.1\r\nHost: h\r\n"
	chunked = post + "Transfer-Encoding: chunked\r\n\r\n"
)

var refused = map[string]string{
	"length and chunks":       post + "Content-Length: 3\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
	"two lengths":             post + "Content-Length: 1\r\nContent-Length: 2\r\n\r\nab",
	"the same length twice":   post + "Content-Length: 1\r\nContent-Length: 1\r\n\r\na",
	"a list of lengths":       post + "Content-Length: 1, 1\r\n\r\na",
	"a signed length":         post + "Content-Length: +1\r\n\r\na",
	"a huge length":           post + "Content-Length: 99999999999999999999\r\n\r\n",
	"a folded header":         post + "A: b\r\n c\r\n\r\n",
	"a space before a colon":  post + "Content-Length : 1\r\n\r\na",
	"a bare LF":               "GET / HTTP/1.1\nHost: h\n\n",
	"a bare CR":               post + "A: b\rC: d\r\n\r\n",
	"a NUL":                   post + "A: \x00\r\n\r\n",
	"another coding":          post + "Transfer-Encoding: gzip, chunked\r\n\r\n0\r\n\r\n",
	"a kelvin sign":           post + "Transfer-Encoding: chun\u212aed\r\n\r\n0\r\n\r\n",
	"chunks in HTTP/1.0":      "POST / HTTP/1.0\r\nTransfer-Encoding: chunked\r\n\r\n0\r\n\r\n",
	"no host":                 "GET / HTTP/1.1\r\n\r\n",
	"two hosts":               post + "Host: g\r\n\r\n",
	"a path in the host":      "GET / HTTP/1.1\r\nHost: h/admin\r\n\r\n",
	"a user in the URL":       "GET http://a@b/ HTTP/1.1\r\nHost: h\r\n\r\n",
	"half an escape":          "GET /%4 HTTP/1.1\r\nHost: h\r\n\r\n",
	"a fragment":              "GET /a#b HTTP/1.1\r\nHost: h\r\n\r\n",
	"a tunnel":                "CONNECT h:1 HTTP/1.1\r\nHost: h\r\n\r\n",
	"TLS":                     "\x16\x03\x01",
	"a bare LF in a size":     chunked + "1\na\r\n0\r\n\r\n",
	"a bare LF in extensions": chunked + "1;a\nb\r\na\r\n0\r\n\r\n",
	"an open quote":           chunked + "1;a=\"\r\na\r\n0\r\n\r\n",
	"a bare LF after data":    chunked + "1\r\na\n0\r\n\r\n",
	"a long chunk":            chunked + "1\r\nab\r\n0\r\n\r\n",
	"a prefixed size":         chunked + "0x1\r\na\r\n0\r\n\r\n",
	"a padded size":           chunked + "1 \r\na\r\n0\r\n\r\n",
	"a request as a trailer":  chunked + "0\r\nGET / HTTP/1.1\r\n\r\n",
	"mostly extensions":       chunked + strings.Repeat("1;"+strings.Repeat("e", 900)+"\r\na\r\n", 3) + "0\r\n\r\n",
	"a long head":             post + "A: " + strings.Repeat("b", MaxHead) + "\r\n\r\n",
}

var accepted = []string{
	"GET /q/%2F/jobs?a=%zz HTTP/1.1\r\nhost: [::1]:80\r\nConnection: X-Hop, close\r\nX-Hop: 1\r\nA:\tb \r\n\r\n",
	"GET HTTP://other:1?x HTTP/1.1\r\nHost: h\r\n\r\nOPTIONS * HTTP/1.0\r\nConnection: keep-alive\r\n\r\n",
	post + "Content-Length: 003\r\nExpect: 100-Continue\r\nTE: trailers\r\n\r\nabc" + post + "\r\n",
	post + "Trailer: Sum\r\nTransfer-Encoding: Chunked\r\n\r\nA;x=\"y\"\r\n0123456789\r\n01\r\nz\r\n0\r\nSum: 1\r\nContent-Length: 9\r\n\r\n" + post + "\r\n",
}

var responses = []string{
	"HTTP/1.1 103 Early\r\nLink: a\r\n\r\nHTTP/1.1 200\r\nContent-Length: 2\r\nContent-Length: 2\r\n\r\nokHTTP/1.1 304 x\r\nContent-Length: 7\r\n\r\n",
	"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n2  \r\nok\r\n0\r\nA: b\r\n\r\nHTTP/1.0 200 OK\r\n\r\nto the end",
}

func readBody(r *Reader) (body []byte, err error) {
	for err == nil {
		var piece []byte
		piece, err = r.Next(true)
		body = append(body, piece...)
	}
	if err == io.EOF {
		err = nil
	}
	return body, err
}

func TestAmbiguousRequestsAreRefused(t *testing.T) {
	for name, text := range refused {
		var r Reader
		r.Reset(strings.NewReader(text))
		err := r.ReadRequest(new(Head), MaxHead, true)
		if err == nil {
			_, err = readBody(&r)
		}
		if _, ok := errors.AsType[*Error](err); !ok {
			t.Errorf("%s: %v", name, err)
		}
	}
}

// compare holds each message that we accept against net/http's reading of the same bytes,
// and of what we would send on. It returns how many there were.
func compare(t *testing.T, input []byte, isResponse, byBytes bool) (count int) {
	var ours Reader
	var source io.Reader = bytes.NewReader(input)
	unread := source.(*bytes.Reader).Len
	if byBytes {
		source = iotest.OneByteReader(source)
	}
	ours.Reset(source)
	defer ours.Reset(nil)
	for at := 0; ; count++ {
		var h Head
		var err error
		if isResponse {
			err = ours.ReadResponse(&h, "GET")
		} else {
			err = ours.ReadRequest(&h, MaxHead, true)
		}
		if err != nil || h.Status == 101 {
			return count
		}
		body, err := readBody(&ours)
		if err != nil {
			return count
		}
		end := len(input) - unread() - len(ours.Buffered())
		want := fmt.Sprintf("%s %d %q", h.Method, h.Status, body)
		// A response may be read more leniently, since no client sees its framing.
		if got, used, err := theirs(input[at:], isResponse); (err != nil || got != want || at+used != end) &&
			(err == nil || !isResponse) {
			t.Fatalf("in %q we read %s up to %d; net/http %s up to %d (%v)", input, want, end, got, at+used, err)
		}
		var again bytes.Buffer
		var w Writer
		w.Reset(&again)
		if isResponse {
			h.Chunked = h.Chunked && !h.Bodiless("GET")
			w.Response(&h)
		} else {
			w.Request(&h)
		}
		w.Body(body)
		w.End(ours.Trailer)
		if got, used, err := theirs(again.Bytes(), isResponse); err != nil || got != want || used != again.Len() {
			t.Fatalf("%q is sent on as %q, which net/http reads as %s (%v)", input, &again, got, err)
		}
		at = end
	}
}

func theirs(input []byte, isResponse bool) (summary string, used int, err error) {
	source := bytes.NewReader(input)
	buffered := bufio.NewReaderSize(source, max(len(input), 4096))
	request, response := new(http.Request), new(http.Response)
	if isResponse {
		response, err = http.ReadResponse(buffered, nil)
	} else if request, err = http.ReadRequest(buffered); err == nil {
		response.Body = request.Body
	}
	if err != nil {
		return "", 0, err
	}
	body, err := io.ReadAll(response.Body)
	return fmt.Sprintf("%s %d %q", request.Method, response.StatusCode, body), len(input) - source.Len() - buffered.Buffered(), err
}

func FuzzRequestsAgainstNetHTTP(f *testing.F) {
	for _, text := range accepted {
		f.Add([]byte(text))
	}
	for _, text := range refused {
		f.Add([]byte(text[:min(len(text), 200)]))
	}
	f.Fuzz(func(t *testing.T, input []byte) {
		if compare(t, input, false, false) != compare(t, input, false, true) {
			t.Fatalf("%q reads differently in pieces", input)
		}
	})
}

func FuzzResponsesAgainstNetHTTP(f *testing.F) {
	for _, text := range responses {
		f.Add([]byte(text))
	}
	f.Fuzz(func(t *testing.T, input []byte) { compare(t, input, true, len(input)%2 == 0) })
}

func TestDamagedMessagesAreFramedAsNetHTTPDoes(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	splinters := []string{"\r", "\n", "\r\n", " ", "\t", ":", ";", ",", "0", "f", "%", "\x00", "Content-Length: 1\r\n", "Transfer-Encoding: chunked\r\n"}
	for i, text := range slices.Concat(accepted, responses) {
		isResponse, survived := i >= len(accepted), 0
		if got, want := compare(t, []byte(text), isResponse, true), strings.Count(text, "HTTP/1."); got != want {
			t.Errorf("%d of %d messages were read in %q", got, want, text)
		}
		for range 3000 {
			at := random.IntN(len(text))
			damaged := text[:at] + splinters[random.IntN(len(splinters))] + text[at+random.IntN(2):]
			survived += compare(t, []byte(damaged), isResponse, at%2 == 0)
		}
		if survived == 0 {
			t.Errorf("nothing was compared for %q", text)
		}
	}
}

func TestLongMessagesPassWhole(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 50 {
		var wire, sent bytes.Buffer
		var w Writer
		w.Reset(&wire)
		w.Request(&Head{
			Method: "PUT", Target: "/", Host: "h", Chunked: true,
			Header: Header{{Name: "A", Value: strings.Repeat("b", random.IntN(60_000))}},
		})
		for i := range 20 {
			piece := bytes.Repeat([]byte{byte(i)}, random.IntN(1<<random.IntN(18)))
			sent.Write(piece)
			w.Body(piece)
		}
		w.End(Header{{Name: "Sum", Value: "1"}})
		var r Reader
		r.Reset(iotest.HalfReader(&wire))
		err := r.ReadRequest(new(Head), MaxHead, true)
		if body, bodyErr := readBody(&r); err != nil || bodyErr != nil || !bytes.Equal(body, sent.Bytes()) ||
			r.Trailer.Get("sum") != "1" {
			t.Fatalf("%d of %d bytes, trailer %v: %v, %v", len(body), sent.Len(), r.Trailer, err, bodyErr)
		}
	}
}
