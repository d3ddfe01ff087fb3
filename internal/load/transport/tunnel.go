package transport

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
)

// Tunnel is what a proxy is asked to connect to. The zero value is none.
type Tunnel struct {
	To            string // "host:port"
	Authorization string // for the proxy, or empty
}

// TunnelError is a proxy's refusal to open a tunnel.
type TunnelError struct{ Status int }

func (e *TunnelError) Error() string {
	return fmt.Sprintf("the proxy refused a tunnel with %d %s", e.Status, http.StatusText(e.Status))
}

// maxTunnelHead bounds a proxy's answer.
const maxTunnelHead = 64 << 10

func (t Tunnel) open(ctx context.Context, socket net.Conn) error {
	defer context.AfterFunc(ctx, func() { socket.Close() })()
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: t.To}, Host: t.To, Header: http.Header{}}
	request.Header.Set("User-Agent", "brunt")
	if t.Authorization != "" {
		request.Header.Set("Proxy-Authorization", t.Authorization)
	}
	if err := request.Write(socket); err != nil {
		return err
	}
	response, err := http.ReadResponse(bufio.NewReader(byteReader{io.LimitReader(socket, maxTunnelHead)}), request)
	if err != nil {
		return err
	}
	if response.StatusCode/100 != 2 {
		return &TunnelError{response.StatusCode}
	}
	return nil
}

// byteReader reads one byte at a time, so that it consumes nothing after the proxy's response. That matters because an
// HTTP/2 server may send its first frame before the client does.
type byteReader struct{ io.Reader }

func (r byteReader) Read(into []byte) (int, error) { return r.Reader.Read(into[:min(len(into), 1)]) }
