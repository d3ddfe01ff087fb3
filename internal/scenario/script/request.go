package script

import (
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/load"
	"github.com/brunt-dev/brunt/internal/scenario"
	"github.com/brunt-dev/brunt/internal/scenario/rpc"
	"github.com/brunt-dev/brunt/internal/scenario/template"
)

// request is a step that sends or waits for something.
type request struct {
	name     string
	protocol protocol
	where    string // in the file, for an error that comes late
	traits   load.Request
	origin   scenario.Request
	head     scenario.Head
	site     *site // the site of origin; nil for an exchange on an open stream
	script   *Script

	method string // empty for an exchange on an open stream
	target template.Template
	query  template.Template // to add to any that the target has
	isLink bool              // the target is a value, which may be a whole URL
	fields []field
	// bodies has one, but for the messages of a gRPC call. It is nil for none.
	bodies   []template.Template
	match    template.Template
	rpc      *method
	streams  bool // it opens or uses the stream in that slot
	stream   int
	keeps    bool // the stream has steps that receive
	optional bool // the flow goes on if it fails

	follows    bool        // redirects
	submission *submission // for a step that submits a form; bodies then has only what the user enters
	keepsPage  bool        // a later step may submit a form of its response

	login                      loginCheck
	startsSession, endsSession bool // it logs in, or out

	checks      []check
	saves       []save
	fixed       *load.Request // its rendering, if that never changes
	fixedTarget []byte
}

type field struct {
	name  string
	value template.Template
}

// method is shared by the steps of one gRPC stream. Its Method may be found late.
type method struct {
	name string // "package.Service/Method"
	*rpc.Method
}

func (m *method) service() string {
	service, _, _ := strings.Cut(m.name, "/")
	return service
}

func (r *request) isFixed() bool {
	changes := func(t template.Template) bool { return !t.Fixed() }
	fieldChanges := func(f field) bool { return changes(f.value) }
	addressChanges := r.mayChangeSite() || changes(r.target) || changes(r.query)
	contentChanges := changes(r.match) || slices.ContainsFunc(r.bodies, changes) ||
		slices.ContainsFunc(r.fields, fieldChanges)
	return !addressChanges && !contentChanges
}

func (r *request) fix() error {
	if r.rpc != nil && r.rpc.Method != nil && len(r.bodies) > 1 && !r.rpc.IsStreamingClient() {
		return fmt.Errorf("%s%s takes one message", r.where, r.rpc.name)
	}
	lacksMethod := r.rpc != nil && r.rpc.Method == nil
	if r.fixed != nil || !r.isFixed() || lacksMethod {
		return nil
	}
	b := new(buffers)
	if err := r.render(b, new(template.Scope), nil); err != nil {
		return fmt.Errorf("%s%w", r.where, err)
	}
	r.fixed = new(b.request) // a copy, which keeps none of the other buffers
	r.fixedTarget = b.target
	return nil
}

// reflectionCall sends with r's route, and with its headers that never change.
func (r *request) reflectionCall(ask Ask) rpc.Call {
	return func(path string, body []byte) ([]byte, error) {
		wire := r.head.Start(nil, http.MethodPost, []byte(path))
		for _, f := range r.fields {
			if value, rest := f.value.Cut(); len(rest) == 0 {
				wire = r.head.Field(wire, f.name, []byte(value))
			}
		}
		answer := ask(load.Request{Via: r.traits.Via, Wire: wire, Body: body, GRPC: true})
		if answer.Cause != load.NoError || answer.Response == nil {
			return nil, Unreachable{answer.Cause, answer.Detail}
		}
		return answer.Response.Body, nil
	}
}

// Unreachable is why a service could not be asked something.
type Unreachable struct {
	Cause  load.Cause
	Detail string
}

func (u Unreachable) Error() string { return u.Detail }
