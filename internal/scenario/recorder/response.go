package recorder

import (
	"bytes"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"

	"github.com/brunt-dev/brunt/internal/redact"
	"github.com/brunt-dev/brunt/internal/scenario/importer"
)

var (
	// siteAttributes matches the attributes that would keep a browser from sending a cookie to the recorder.
	siteAttributes = regexp.MustCompile(`(?i);\s*domain=[^;]*`)
	textType       = regexp.MustCompile(`(?i)html|json|javascript|css|xml|text/plain`)
)

func shownPath(u *url.URL) string { return redact.Target(u.EscapedPath()) }

// takeResponse keeps a response as the site sent it, and then fits it to the client.
func (r *Recorder) takeResponse(response *http.Response) error {
	p := proxiedRequestOf(response.Request)
	p.exchange.Status, p.exchange.ResponseHeader = response.StatusCode, response.Header.Clone()
	contentType := response.Header.Get("Content-Type")
	p.isStream = response.StatusCode == http.StatusSwitchingProtocols ||
		strings.HasPrefix(contentType, "text/event-stream")
	if p.own != "" {
		p.rewriteHeader(response.Header)
	}
	hasBody := response.Request.Method != http.MethodHead && response.Body != http.NoBody
	if p.isStream || !hasBody || !textType.MatchString(contentType) {
		return nil
	}

	body, err := io.ReadAll(io.LimitReader(response.Body, MaxBody+1))
	if err != nil {
		return err
	}
	p.exchange.ResponseBody = bytes.Clone(body[:min(len(body), importer.MaxResponse)])
	if p.own != "" && len(body) <= MaxBody {
		body = []byte(p.toOwn(string(body)))
		response.ContentLength = int64(len(body))
		response.Header.Set("Content-Length", strconv.Itoa(len(body)))
	}
	response.Body = struct {
		io.Reader
		io.Closer
	}{io.MultiReader(bytes.NewReader(body), response.Body), response.Body}
	return nil
}

// toOwn puts the recorder's origin in the place of the site's, wherever no more of a host or a port follows that.
func (p *proxiedRequest) toOwn(text string) string {
	for _, slash := range []string{"/", `\/`} {
		site := regexp.MustCompile(regexp.QuoteMeta(strings.ReplaceAll(p.site, "/", slash)) + `([^\w.:-]|$)`)
		text = site.ReplaceAllString(text, strings.ReplaceAll(p.own, "/", slash)+"$1")
	}
	return text
}

// toSite undoes toOwn, in a value that the client sends back.
func (p *proxiedRequest) toSite(text string) string {
	return strings.NewReplacer(p.own, p.site, url.QueryEscape(p.own), url.QueryEscape(p.site)).Replace(text)
}

func (p *proxiedRequest) rewriteHeader(header http.Header) {
	for _, name := range []string{"Location", "Content-Location", "Refresh", "Access-Control-Allow-Origin"} {
		if value := header.Get(name); value != "" {
			header.Set(name, p.toOwn(value))
		}
	}
	for i, line := range header["Set-Cookie"] {
		header["Set-Cookie"][i] = siteAttributes.ReplaceAllString(line, "")
	}
	header.Del("Strict-Transport-Security")
}
