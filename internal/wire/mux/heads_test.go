package mux

import (
	"bufio"
	"bytes"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"testing"

	"golang.org/x/net/http2/hpack"

	"github.com/brunt-dev/brunt/internal/wire/message"
)

// encoded takes names and values in turn.
func encoded(fields ...string) []byte {
	var block bytes.Buffer
	encoder := hpack.NewEncoder(&block)
	for pair := range slices.Chunk(fields, 2) {
		encoder.WriteField(hpack.HeaderField{Name: pair[0], Value: pair[1]})
	}
	return block.Bytes()
}

func get(more ...string) []string {
	return append([]string{":method", "GET", ":scheme", "https", ":authority", "app.test", ":path", "/"}, more...)
}

func parsed(block []byte, ends bool) (*message.Head, error) {
	list, err := new(decoder).decode(&table{maxSize: defaultTableSize}, block, 4096)
	if err != nil {
		return nil, err
	}
	h := new(message.Head)
	_, err = parseRequest(h, list, ends)
	return h, err
}

func asHTTP1(h *message.Head) string {
	var text strings.Builder
	var w message.Writer
	w.Reset(&text)
	w.Request(h)
	w.End(nil)
	return text.String()
}

func TestARequestBecomesHTTP1(t *testing.T) {
	h, err := parsed(encoded(get("cookie", "a=1", "x-padded", " b\t", "cookie", "c=2", "host", "APP.test", "te", "trailers")...), true)
	const want = "GET / HTTP/1.1\r\nHost: app.test\r\nTE: trailers\r\nConnection: TE\r\nX-Padded: b\r\nCookie: a=1; c=2\r\n\r\n"
	if err != nil || asHTTP1(h) != want {
		t.Errorf("got %q, %v", asHTTP1(h), err)
	}
}

func TestRequestsThatHTTP1WouldReadDifferentlyAreRefused(t *testing.T) {
	with := func(at int, value string) []string {
		fields := get()
		fields[at] = value
		return fields
	}
	for _, fields := range [][]string{
		get("a", "b\r\nc: d"), get("a", "b\nc"), get("a", "b\x00"), get("a: b", "c"), get("a b", "c"), get("", "c"), get("Upper", "c"),
		get("transfer-encoding", "chunked"), get("connection", "close"), get("upgrade", "h2c"), get("keep-alive", "1"), get("te", "gzip"),
		get("content-length", "5"), get("content-length", "0", "content-length", "0"), get("content-length", "+0"),
		get("host", "other.test"), get(":path", "/again"), get("a", "b", ":protocol", "websocket"), get(":status", "200"),
		get(":protocol", "websocket"), get("a", strings.Repeat("b", 5000)), get()[2:], get()[:6],
		with(1, "GET / HTTP/1.1\r\n"), with(1, "CONNECT"), with(3, "http://a.test/?"), with(5, "user@app.test"), with(5, "a b"),
		with(7, "/a b"), with(7, "/\r\n"), with(7, "http://other.test/"), with(7, ""), with(7, "*"),
	} {
		if h, err := parsed(encoded(fields...), true); err == nil {
			t.Errorf("%.80q became %.200q", fields, asHTTP1(h))
		}
	}
}

func described(list *fieldList) (lines []string) {
	for _, f := range list.resolve(string(list.text)) {
		lines = append(lines, strings.ToLower(f.name)+": "+f.value)
	}
	return lines
}

func TestDecodesWhatAnotherEncoderWrites(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	var block bytes.Buffer
	encoder, entries, d := hpack.NewEncoder(&block), &table{maxSize: defaultTableSize}, new(decoder)
	for range 2000 {
		block.Reset()
		if random.IntN(50) == 0 {
			encoder.SetMaxDynamicTableSize(random.Uint32N(defaultTableSize + 1))
		}
		var want []string
		for range 1 + random.IntN(10) {
			f := hpack.HeaderField{
				Name:      []string{"cookie", "accept", fmt.Sprint("x-", random.IntN(20))}[random.IntN(3)],
				Value:     strings.Repeat([]string{"a", "\xfe"}[random.IntN(2)], random.IntN(1<<random.IntN(13))),
				Sensitive: random.IntN(4) == 0,
			}
			encoder.WriteField(f)
			want = append(want, f.Name+": "+f.Value)
		}
		// A block that is over the limit must still leave the table right for the next.
		limit := []int{100, message.MaxHead}[random.IntN(2)]
		list, err := d.decode(entries, block.Bytes(), limit)
		if err != nil || list.isTooLong && limit > 100 || !list.isTooLong && !slices.Equal(described(list), want) {
			t.Fatalf("got %.80q, %v; want %.80q", described(list), err, want)
		}
	}
}

func TestAnotherDecoderReadsWhatIsEncoded(t *testing.T) {
	long := strings.Repeat("v", 300)
	h := &message.Head{Status: 404, Length: 12, Header: message.Header{{Name: "Set-Cookie", Value: long}, {Name: "X-ODD", Value: ""}}}
	fields, err := hpack.NewDecoder(0, nil).DecodeFull(appendResponse(nil, h))
	want := []hpack.HeaderField{
		{Name: ":status", Value: "404"}, {Name: "content-length", Value: "12"}, {Name: "set-cookie", Value: long, Sensitive: true}, {Name: "x-odd"},
	}
	if err != nil || !slices.Equal(fields, want) {
		t.Errorf("got %v, %v", fields, err)
	}
}

// FuzzRequest holds the decoder against x/net's, and has net/http read the HTTP/1.1 that an accepted request becomes.
func FuzzRequest(f *testing.F) {
	f.Add(encoded(get("cookie", "a=1", "cookie", "b=2", "x-a", "b")...), true)
	f.Add(encoded(":method", "POST", ":scheme", "http", ":path", "/a?b", "host", "[::1]:80", "content-length", "0"), false)
	f.Fuzz(func(t *testing.T, block []byte, ends bool) {
		list, err := new(decoder).decode(&table{maxSize: defaultTableSize}, block, message.MaxHead)
		theirs, theirErr := hpack.NewDecoder(defaultTableSize, nil).DecodeFull(block)
		if err != nil || list.isTooLong {
			return
		}
		ours := list.resolve(string(list.text))
		if theirErr != nil || len(theirs) != len(ours) {
			t.Fatalf("we read %q, and x/net %v, %v", described(list), theirs, theirErr)
		}
		for i, f := range ours {
			if !message.Equal(f.name, theirs[i].Name) || f.value != theirs[i].Value {
				t.Fatalf("we read %q, and x/net %v", described(list), theirs)
			}
		}
		var h message.Head
		if _, err := parseRequest(&h, list, ends); err != nil || h.Length > 0 {
			return
		}
		text := bufio.NewReader(strings.NewReader(asHTTP1(&h)))
		request, err := http.ReadRequest(text)
		if err != nil {
			t.Fatalf("net/http can't read %q: %v", asHTTP1(&h), err)
		}
		body, err := io.ReadAll(request.Body)
		isSame := request.Method == h.Method && request.RequestURI == h.Target && request.Host == h.Host
		if !isSame || err != nil || len(body) > 0 || text.Buffered() > 0 {
			t.Fatalf("net/http reads %q as %+v", asHTTP1(&h), request)
		}
	})
}
