package message

import (
	"io"
	"testing"
)

type repeating string

func (r repeating) Read(p []byte) (int, error) { return copy(p, r), nil }

// BenchmarkRelay reads and writes one request and its response, as the gateway does.
func BenchmarkRelay(b *testing.B) {
	var client io.Reader = repeating("GET /small HTTP/1.1\r\nHost: 127.0.0.1:18082\r\nUser-Agent: brunt/dev\r\n\r\n")
	var server io.Reader = repeating("HTTP/1.1 200 OK\r\nServer: nginx/1.22.1\r\nDate: Sat, 02 Jan 2027 08:35:05 GMT\r\n" +
		"Content-Type: text/plain\r\nContent-Length: 13\r\nConnection: keep-alive\r\n\r\nHello, World!")
	var reader Reader
	var writer Writer
	var request, response Head
	writer.Reset(io.Discard)
	for b.Loop() {
		reader.Reset(client)
		if err := reader.ReadRequest(&request, MaxHead, true); err != nil {
			b.Fatal(err)
		}
		writer.Request(&request)
		writer.End(nil)
		reader.Reset(server)
		if err := reader.ReadReply(&response, request.Method); err != nil {
			b.Fatal(err)
		}
		writer.Reply(&response)
		body, _ := reader.Next(false)
		writer.Body(body)
		writer.End(nil)
	}
}
