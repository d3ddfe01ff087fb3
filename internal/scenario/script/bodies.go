package script

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"mime"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/brunt-dev/brunt/internal/input/yamlfile"
	"github.com/brunt-dev/brunt/internal/scenario"
	"github.com/brunt-dev/brunt/internal/scenario/template"
)

// body gives k that of a step, if it has one.
func (c *compiler) body(k *sketch, m yamlfile.Mapping) {
	var body template.Template
	switch form := c.oneOf(m, bodyKeys...); form {
	case "":
		return
	case "messages":
		for _, item := range c.List(m.Values[form]) {
			k.bodies = append(k.bodies, c.json(item))
		}
		return
	case "body":
		k.textBody(c.Text(m.Values[form]), c.template(m.Values[form]))
		return
	case "json":
		body, k.contentType = c.json(m.Values[form]), "application/json"
	case "form":
		body, k.contentType = c.form(m.Values[form]), "application/x-www-form-urlencoded"
	case "multipart":
		body, k.contentType = c.multipart(m.Values[form]), "multipart/form-data; boundary="+boundary
		k.headers = slices.DeleteFunc(k.headers, func(f field) bool { return strings.EqualFold(f.name, "Content-Type") })
	case "base64":
		body, k.contentType = c.base64(m.Values[form]), "application/octet-stream"
	case "file":
		body, k.contentType = c.contents(m.Values[form])
	}
	k.bodies = []template.Template{body}
}

func isJSON(text string) bool { return json.Valid([]byte(text)) }

// json writes a YAML value as JSON.
func (c *compiler) json(n *yaml.Node) template.Template {
	defer c.Leave()
	if !c.Enter(n) {
		return nil
	}
	var pieces []template.Template
	enclose := func(open, end string) template.Template {
		return template.Join(slices.Concat([]template.Template{template.Literal(open)}, pieces[min(len(pieces), 1):], []template.Template{template.Literal(end)})...)
	}
	switch tag := n.ShortTag(); {
	case yamlfile.Unquoted(n):
		c.Fail(n, yamlfile.NeedsQuotes)
	case n.Kind == yaml.MappingNode:
		for _, e := range c.Entries(n) {
			name := template.Join(template.Literal(`"`), c.template(e.Key).Wholly(template.JSON), template.Literal(`":`))
			pieces = append(pieces, template.Literal(","), name, c.json(e.Value))
		}
		return enclose("{", "}")
	case n.Kind == yaml.SequenceNode:
		for _, item := range c.List(n) {
			pieces = append(pieces, template.Literal(","), c.json(item))
		}
		return enclose("[", "]")
	case tag == "!!null":
		return template.Literal("null")
	case (tag == "!!bool" || tag == "!!int" || tag == "!!float") && isJSON(strings.ToLower(n.Value)):
		return template.Literal(strings.ToLower(n.Value))
	}
	return template.Join(c.template(n).AsJSON())
}

// message is text as it stands, or any other value as JSON.
func (c *compiler) message(n *yaml.Node) template.Template {
	if n.Kind != yaml.ScalarNode {
		return c.json(n)
	} else if jsonStart.MatchString(n.Value) {
		return template.Join(c.template(n).In(template.JSON))
	}
	return c.template(n)
}

func (c *compiler) form(n *yaml.Node) template.Template {
	var pieces []template.Template
	for _, e := range c.Entries(n) {
		values := c.List(e.Value)
		if yamlfile.IsNull(e.Value) {
			values = []*yaml.Node{e.Value}
		}
		for _, value := range values {
			pieces = append(pieces, template.Literal("&"), c.template(e.Key).Wholly(template.Query), template.Literal("="), c.template(value).Wholly(template.Query))
		}
	}
	return template.Join(pieces[min(len(pieces), 1):]...)
}

// boundary is fixed, so that a seed repeats a run to the byte.
const boundary = "brunt-7f3a9c0e51d24b68a1c5e9d07b36f482"

var quotedName = strings.NewReplacer(`"`, "%22", "\r", "%0D", "\n", "%0A")

func (c *compiler) multipart(n *yaml.Node) template.Template {
	var pieces []template.Template
	for _, e := range c.Entries(n) {
		for _, item := range c.List(e.Value) {
			head := fmt.Sprintf("--%s\r\nContent-Disposition: form-data; name=\"%s\"", boundary, quotedName.Replace(e.Key.Value))
			var value template.Template
			if item.Kind != yaml.MappingNode || yamlfile.Unquoted(item) {
				value = c.template(item)
			} else if m := c.mapping(item, uploadKeys); m.Values["file"] == nil {
				c.Fail(item, "an upload needs a file")
			} else {
				var kind string
				value, kind = c.contents(m.Values["file"])
				name := cmp.Or(c.Text(m.Values["name"]), filepath.Base(c.file(m.Values["file"])))
				head += fmt.Sprintf("; filename=\"%s\"\r\nContent-Type: %s", quotedName.Replace(name), quotedName.Replace(cmp.Or(c.Text(m.Values["type"]), kind)))
			}
			pieces = append(pieces, template.Literal(head+"\r\n\r\n"), value, template.Literal("\r\n"))
		}
	}
	return template.Join(append(pieces, template.Literal("--"+boundary+"--\r\n"))...)
}

func (c *compiler) base64(n *yaml.Node) template.Template {
	return template.Literal(string(yamlfile.Parsed(&c.Reader, n, func(text string) ([]byte, error) {
		return base64.StdEncoding.DecodeString(strings.Join(strings.Fields(text), ""))
	})))
}

// contents is a file's, and its Content-Type by its name.
func (c *compiler) contents(n *yaml.Node) (template.Template, string) {
	path := c.file(n)
	data := yamlfile.Parsed(&c.Reader, n, func(string) ([]byte, error) { return c.inputs.read(path, scenario.MaxBody) })
	return template.Literal(string(data)), cmp.Or(mime.TypeByExtension(filepath.Ext(path)), "application/octet-stream")
}
