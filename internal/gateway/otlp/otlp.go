// Package otlp posts spans to an OpenTelemetry collector, as protobuf over HTTP.
//
// OpenTelemetry's own HTTP exporter imports gRPC, and through that text/template. A template may call any method by
// name, so the linker then keeps every exported method of every library, which adds over half to the gateway's size.
package otlp

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/otel/exporters/otlp/otlptrace"
	tracepb "go.opentelemetry.io/proto/otlp/trace/v1"
	"google.golang.org/protobuf/proto"

	"github.com/brunt-dev/brunt/internal/input"
	"github.com/brunt-dev/brunt/internal/wire/http1"
)

const (
	postTimeout     = 10 * time.Second
	firstRetryDelay = time.Second
	maxAttempts     = 5
	maxResponse     = 64 << 10
	maxPEMFile      = 16 << 20
)

type client struct {
	url    string
	header http.Header
	http   *http.Client
}

// NewExporter returns an exporter that posts to tracesURL. It takes headers and certificates from OpenTelemetry's
// environment variables, and fails if those can't be read.
func NewExporter(tracesURL string) (*otlptrace.Exporter, error) {
	header, err := parseHeaders(setting("HEADERS"))
	if err != nil {
		return nil, err
	}
	header.Set("Content-Type", "application/x-protobuf")
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig, err = tlsSettings()
	if err != nil {
		return nil, err
	}
	// A redirect would take the headers' credentials to a host that the user did not name.
	stay := func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }
	poster := &http.Client{Transport: transport, Timeout: postTimeout, CheckRedirect: stay}
	return otlptrace.New(context.Background(), &client{url: tracesURL, header: header, http: poster})
}

// setting reads the variable for traces, or else the one for all signals.
func setting(name string) string {
	return cmp.Or(os.Getenv("OTEL_EXPORTER_OTLP_TRACES_"+name), os.Getenv("OTEL_EXPORTER_OTLP_"+name))
}

// parseHeaders reads a list such as "api-key=KEY,team=a%20b". Its error does not quote the list, which is a secret.
func parseHeaders(list string) (http.Header, error) {
	header := http.Header{}
	for i, item := range strings.Split(list, ",") {
		if strings.TrimSpace(item) == "" {
			continue
		}
		name, escaped, isPair := strings.Cut(item, "=")
		value, err := url.PathUnescape(escaped)
		name, value = strings.TrimSpace(name), strings.TrimSpace(value)
		if !isPair || err != nil || !http1.IsToken(name) || !http1.IsFieldValue(value) {
			return nil, fmt.Errorf("item %d of OTEL_EXPORTER_OTLP_HEADERS is not NAME=VALUE, with %% written as %%25",
				i+1)
		}
		header.Set(name, value)
	}
	return header, nil
}

func tlsSettings() (*tls.Config, error) {
	config := new(tls.Config)
	if path := setting("CERTIFICATE"); path != "" {
		text, err := input.ReadText(path, maxPEMFile)
		if err != nil {
			return nil, err
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(text) {
			return nil, fmt.Errorf("%s has no certificate in PEM form", path)
		}
	}
	if path := setting("CLIENT_CERTIFICATE"); path != "" {
		pair, err := tls.LoadX509KeyPair(path, setting("CLIENT_KEY"))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", path, err)
		}
		config.Certificates = []tls.Certificate{pair}
	}
	return config, nil
}

// Start implements otlptrace.Client.
func (*client) Start(context.Context) error { return nil }

// Stop implements otlptrace.Client.
func (c *client) Stop(context.Context) error {
	c.http.CloseIdleConnections()
	return nil
}

// UploadTraces implements otlptrace.Client. It tries again while the collector is busy or away, until ctx ends.
func (c *client) UploadTraces(ctx context.Context, spans []*tracepb.ResourceSpans) error {
	// TracesData has the encoding of the collector's request, whose own package imports gRPC.
	body, err := proto.Marshal(&tracepb.TracesData{ResourceSpans: spans})
	if err != nil {
		return err
	}
	for attempt := 1; ; attempt++ {
		err := c.post(ctx, body)
		busy, mayRetry := errors.AsType[temporaryError](err)
		if !mayRetry || attempt == maxAttempts {
			return err
		}
		select {
		case <-time.After(max(busy.retryAfter, firstRetryDelay<<(attempt-1))):
		case <-ctx.Done():
			return err
		}
	}
}

// temporaryError is a failure after which OTLP allows another attempt.
type temporaryError struct {
	error
	retryAfter time.Duration
}

func (c *client) post(ctx context.Context, body []byte) error {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, c.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header = c.header.Clone()
	response, err := c.http.Do(request)
	if err != nil {
		return temporaryError{error: err}
	}
	defer response.Body.Close()
	io.CopyN(io.Discard, response.Body, maxResponse)
	if response.StatusCode/100 == 2 {
		return nil
	}
	err = fmt.Errorf("the collector answered %d", response.StatusCode)
	switch response.StatusCode {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		seconds, _ := strconv.Atoi(response.Header.Get("Retry-After"))
		return temporaryError{err, time.Duration(seconds) * time.Second}
	}
	return err
}
