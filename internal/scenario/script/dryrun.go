package script

import (
	"bytes"
	"fmt"
	"net/http"
	"strings"
	"time"
	"unicode/utf8"

	"golang.org/x/net/http2/hpack"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/redact"
	"github.com/brunt-dev/brunt/internal/stats"
)

// Exchange is one request of a dry run, without its secrets.
type Exchange struct {
	Flow     string            `json:"flow"`
	Step     string            `json:"step"`
	Sent     string            `json:"sent"`
	Status   int               `json:"status,omitempty"`
	Received string            `json:"received"` // the start of the body
	Type     string            `json:"content_type,omitempty"`
	Location string            `json:"location,omitempty"` // without its query
	Bytes    int64             `json:"bytes"`
	Took     time.Duration     `json:"took_ns"`
	Saved    map[string]string `json:"saved,omitempty"`
	Error    string            `json:"error,omitempty"` // its cause
	Detail   string            `json:"detail,omitempty"`
	// Forced names the branch that a dry run played the flow again for. It is empty for the first run of a flow.
	Forced string `json:"forced,omitempty"`
	// Excused says that the request failed after a condition was overruled, which does not count against the scenario.
	Excused bool `json:"excused,omitempty"`
}

// Binary stands for a body that is no text.
const Binary = "(binary)"

// Outcome is how the request ended, in a line.
func (e Exchange) Outcome() string {
	if e.Error != "" && e.Status == 0 {
		return e.Error + ": " + e.Detail
	}
	text := "done"
	if e.Status != 0 {
		text = fmt.Sprintf("%d %s", e.Status, http.StatusText(e.Status))
	}
	text += fmt.Sprintf(" in %s, %s", stats.FormatDuration(e.Took), stats.FormatBytes(float64(e.Bytes)))
	if e.Type != "" {
		text += " of " + strings.Join(strings.Fields(e.Type[:min(len(e.Type), 72)]), " ")
	}
	if e.Error != "" && (e.Error != load.BadStatus.String() || e.Status == http.StatusOK) {
		text += "; " + e.Error + ": " + e.Detail
	}
	return text
}

// DryRunOptions has options for each flow that is ever played. None forces a branch.
func (s *Script) DryRunOptions() (allOptions []PlayOptions) {
	for i, f := range s.flows {
		if f.weight > 0 {
			allOptions = append(allOptions, PlayOptions{DryRunFlow: i + 1})
		}
	}
	return allOptions
}

// longestShown bounds each text of an Exchange.
const longestShown = 2000

func (r *runner) exchange(q *request, last *load.Completion) Exchange {
	s := r.script
	e := Exchange{
		Flow:   r.flow.name,
		Step:   q.name,
		Status: last.Status,
		Bytes:  last.BodyBytes,
		Took:   last.Done - last.Due,
		Error:  last.Cause.String(),
		Detail: last.Detail,
	}
	if target := r.dryRun.target; target != nil {
		e.Forced = target.name
		e.Excused = r.dryRun.overruled && last.Cause != load.NoError
	}
	if r.back.code != nil && !r.renewed {
		e.Flow = SetupName
	}
	for _, save := range q.saves {
		if value := r.scope.Vars[save.slot]; value.Set && save.isSecret {
			s.Request.Secrets = append(s.Request.Secrets, value.Text)
		}
	}
	for _, f := range s.feeds {
		for i, column := range f.columns {
			if redact.IsSecretName(column) {
				s.Request.Secrets = append(s.Request.Secrets, r.scope.Vars[f.slots[i]].Text)
			}
		}
	}
	secrets := s.Request.KnownSecrets()
	shown := func(text []byte) string {
		end := min(len(text), utf8.UTFMax*(longestShown+1))
		for end > utf8.UTFMax*longestShown && end < len(text) && !utf8.RuneStart(text[end]) {
			end-- // half a character would look like binary
		}
		start := text[:end]
		if !utf8.Valid(start) || bytes.IndexByte(start, 0) >= 0 {
			return Binary
		}
		runes := []rune(secrets.Exchange(string(start)))
		if len(runes) > longestShown {
			return string(runes[:longestShown]) + "…"
		}
		return string(runes)
	}
	head, body := q.sent(&r.request)
	if q.rpc != nil && q.bodies != nil {
		body = q.rpc.RequestsJSON(body)
	}
	e.Sent = strings.TrimSpace(s.Request.ShownHead(head) + "\n" + shown(body))
	if response := last.Response; response != nil {
		body, _ := q.bodyOf(last)
		location, _, _ := strings.Cut(response.Get("location"), "?")
		e.Received, e.Type, e.Location = shown(body), shown([]byte(response.Get("content-type"))), shown([]byte(location))
	}
	for _, save := range q.saves {
		if value := r.scope.Vars[save.slot]; value.Set && last.Cause == load.NoError && !r.redirects.pending {
			if e.Saved == nil {
				e.Saved = map[string]string{}
			}
			e.Saved[save.name] = shown([]byte(value.Text))
			if save.isSecret {
				e.Saved[save.name] = redact.Mark
			}
		}
	}
	return e
}

// sent reads a rendering back: its method and target, then a line for each header.
func (q *request) sent(rendered *load.Request) (head []string, body []byte) {
	if rendered.Wire == nil {
		return nil, rendered.Body
	}
	if !q.head.HTTP2 {
		text, rest, _ := bytes.Cut(rendered.Wire, []byte("\r\n\r\n"))
		head = strings.Split(string(text), "\r\n")
		head[0] = strings.TrimSuffix(head[0], " HTTP/1.1")
		if rendered.Body != nil {
			rest = rendered.Body
		}
		return head, rest
	}
	fields, _ := hpack.NewDecoder(0, nil).DecodeFull(rendered.Wire)
	head = []string{""}
	for _, f := range fields {
		if f.Name == ":method" {
			head[0] = f.Value
		} else if f.Name == ":path" {
			head[0] += " " + f.Value
		} else if !f.IsPseudo() {
			head = append(head, f.Name+": "+f.Value)
		}
	}
	return head, rendered.Body
}
