package script

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/brunt-dev/brunt/internal/input/yamlfile"
	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/scenario/extract"
	"github.com/brunt-dev/brunt/internal/scenario/template"
	"github.com/brunt-dev/brunt/internal/wire/http1"
)

// submission is a step that sends a form of the last page, with its hidden fields.
type submission struct {
	selector *extract.Selector
	entered  []field
}

// page is the last HTML that a flow received.
type page struct {
	url  string // empty if there is none
	html []byte
}

// submission reads a submit step, and has the flow's earlier steps keep their pages for it.
func (c *compiler) submission(m yamlfile.Mapping) *submission {
	n := m.Values["submit"]
	s := &submission{selector: c.selector(n, "")}
	for _, e := range c.pairs(m.Values["form"]) {
		s.entered = append(s.entered, field{c.Text(e.Key), c.template(e.Value)})
	}
	if !slices.ContainsFunc(c.flow.requests, (*request).isHTTP) {
		c.Fail(n, "submit needs an earlier step of the same flow that gets the page")
	}
	for _, earlier := range c.flow.requests {
		if earlier.isHTTP() {
			earlier.keepsPage, earlier.traits.Capture = true, load.WholeResponse
		}
	}
	return s
}

func (c *compiler) selector(n *yaml.Node, attribute string) *extract.Selector {
	return yamlfile.Parsed(&c.Reader, n, func(css string) (*extract.Selector, error) {
		return extract.ParseSelector(css, attribute)
	})
}

// keepPage keeps the body that is being checked, if it is HTML.
func (r *runner) keepPage(head *http1.Capture) {
	if strings.Contains(strings.ToLower(head.Get("content-type")), "html") && len(r.received.Bytes) > 0 {
		kept := &r.root().page
		kept.url = r.url()
		kept.html = append(kept.html[:0], r.received.Bytes...)
	}
}

// renderSubmission leaves the request that sends the form in the runner's buffers.
func (q *request) renderSubmission(r *runner) error {
	from := &r.root().page
	if from.url == "" {
		return errors.New("no earlier response was a page of HTML")
	}
	form := q.submission.selector.FindForm(&extract.Body{Bytes: from.html})
	if form == nil {
		return errors.New("the last page has no such form")
	}
	var entered []extract.Field
	for _, f := range q.submission.entered {
		value, err := f.value.Value(&r.scope)
		if err != nil {
			return err
		}
		entered = append(entered, extract.Field{Name: f.name, Value: value.Text})
	}
	if err := form.Fill(entered); err != nil {
		return err
	}

	b := &r.buffers
	b.request, b.method, b.hasBody = q.traits, form.Method, form.Method == http.MethodPost
	contentType := "application/x-www-form-urlencoded"
	b.body = appendURLEncoded(b.body[:0], form.Fields)
	if form.Multipart {
		contentType = "multipart/form-data; boundary=" + boundary
		b.body = appendMultipart(b.body[:0], form.Fields)
	}
	// A form with no action goes to its page, whatever the page's base is.
	references := []string{form.Base, form.Action}
	if form.Action == "" {
		references = nil
	}
	u, err := resolve(from.url, references...)
	if err == nil && !b.hasBody {
		u.RawQuery = string(b.body)
	}
	if err == nil {
		err = q.goTo(b, u, q.site)
	}
	if err != nil {
		return fmt.Errorf("the form was not sent: %w", err)
	}

	// A server's defence against forged requests looks at these.
	b.formHeaders = append(b.formHeaders[:0], field{"Referer", template.Literal(from.url)})
	if b.hasBody {
		b.formHeaders = append(b.formHeaders,
			field{"Origin", template.Literal(absoluteURL.FindString(from.url))},
			field{"Content-Type", template.Literal(contentType)})
	}
	return q.renderHead(b, &r.scope, r.user.jar)
}

func appendURLEncoded(dst []byte, fields []extract.Field) []byte {
	for _, f := range fields {
		dst = fmt.Appendf(dst, "%s=%s&", url.QueryEscape(f.Name), url.QueryEscape(f.Value))
	}
	return bytes.TrimSuffix(dst, []byte("&"))
}

func appendMultipart(dst []byte, fields []extract.Field) []byte {
	for _, f := range fields {
		dst = fmt.Appendf(dst, "%s\r\n\r\n%s\r\n", partStart(f.Name), f.Value)
	}
	return append(dst, multipartEnd...)
}
