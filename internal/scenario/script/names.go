package script

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/brunt-dev/brunt/internal/input"
	"github.com/brunt-dev/brunt/internal/input/yamlfile"
	"github.com/brunt-dev/brunt/internal/redact"
	"github.com/brunt-dev/brunt/internal/scenario/template"
)

var nameForm = regexp.MustCompile(`^[\pL_][\pL\pN_-]*$`)

// name reads that of a new variable or feed.
func (c *compiler) name(n *yaml.Node) string {
	name := c.Text(n)
	if !nameForm.MatchString(name) {
		c.Fail(n, "a name is letters, digits, _ and -, and starts with a letter")
	} else if name == "env" || name == "status" || slices.Contains(template.Functions, name) {
		c.Fail(n, "{{%s}} has a meaning already; choose another name", name)
	}
	return name
}

func (c *compiler) slotOf(name string) int {
	if _, has := c.variables[name]; !has {
		c.variables[name] = len(c.variables)
	}
	return c.variables[name]
}

// define makes a variable known to the steps that follow.
func (c *compiler) define(name string) int {
	if !slices.Contains(c.known, name) {
		c.known = append(c.known, name)
	}
	return c.slotOf(name)
}

func (c *compiler) feedNamed(name string) (*source, error) {
	var names []string
	for _, f := range c.feeds {
		names = append(names, f.name)
		if f.name == name {
			return f, nil
		}
	}
	return nil, fmt.Errorf("there is no feed %q%s", name, input.Suggest(name, append(names, "env")))
}

var errUnknownName = errors.New("no earlier step saves")

// lookUp finds a variable for a template.
func (c *compiler) lookUp(name string) (int, error) {
	feedName, column, ofFeed := strings.Cut(name, ".")
	switch {
	case c.flow == nil:
		return 0, errors.New("only {{env.NAME}} can be used here")
	case name == "status":
		c.slots.status = new(c.slotOf(name))
	case ofFeed:
		f, err := c.feedNamed(feedName)
		if err != nil {
			return 0, err
		}
		if !slices.Contains(f.columns, column) {
			f.columns, f.slots = append(f.columns, column), append(f.slots, c.slotOf(name))
			f.isSecret = append(f.isSecret, redact.IsSecretName(column))
		}
		// A row that setup took is its user's for good.
		if !slices.Contains(c.flow.feeds, f) && (c.setup == nil || !slices.Contains(c.setup.feeds, f)) {
			c.flow.feeds = append(c.flow.feeds, f)
		}
	case !slices.Contains(c.known, name):
		return 0, fmt.Errorf("%w %q, and it is no function%s",
			errUnknownName, name, input.Suggest(name, slices.Concat(c.known, template.Functions)))
	}
	return c.slotOf(name), nil
}

func (c *compiler) parse(text string) (template.Template, error) {
	return template.Parse(text, template.Names{Slot: c.lookUp, Env: c.environment, Share: c.share})
}

func (c *compiler) template(n *yaml.Node) template.Template { return c.templateOf(n, c.Text(n)) }

// templateOf parses some of n's text.
func (c *compiler) templateOf(n *yaml.Node, text string) template.Template {
	t, err := c.parse(text)
	if mistake, known := errors.AsType[template.Error](err); known {
		at := *n
		if n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) == 0 && text == n.Value {
			at.Column += len([]rune(text[:mistake.Offset]))
			if n.Style&(yaml.SingleQuotedStyle|yaml.DoubleQuotedStyle) != 0 {
				at.Column++
			}
		}
		c.Check(&at, err)
	}
	return t
}

// header is one of those for every request.
type header struct {
	yamlfile.Entry
	value template.Template // once a step has used it
}

// commonHeaders leaves out those with a variable that no earlier step saves, such
// as the token in the step that logs in.
func (c *compiler) commonHeaders() (fields []field) {
	for i := range c.headers {
		h := &c.headers[i]
		t, err := c.parse(c.Text(h.Value))
		if mistake, known := errors.AsType[template.Error](err); known && errors.Is(mistake, errUnknownName) {
			continue
		} else if err != nil {
			c.template(h.Value)
		}
		if h.value == nil { // so that all steps share a {{seq}}
			h.value = append(template.Template{}, t...)
		}
		fields = append(fields, c.field(h.Key, h.value))
	}
	return append(fields, c.typed...)
}
