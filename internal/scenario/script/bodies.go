package script

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"mime"
	"net/http"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"

	"github.com/brunt-dev/brunt/internal/input/yamlfile"
	"github.com/brunt-dev/brunt/internal/scenario"
	"github.com/brunt-dev/brunt/internal/scenario/template"
)

// body gives k that of a step, if it has one.
func (c *compiler) body(k *requestSpec, m yamlfile.Mapping) {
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
	case "graphql":
		body, k.contentType = c.graphQL(m.Values[form]), "application/json"
		if k.method != http.MethodPost {
			c.Fail(m.Keys[form], "graphql goes with post")
		}
	case "form":
		body, k.contentType = c.form(m.Values[form]), "application/x-www-form-urlencoded"
	case "multipart":
		body = c.multipart(m.Values[form])
		k.setMultipartType()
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
		return template.Join(slices.Concat([]template.Template{template.Literal(open)},
			pieces[min(len(pieces), 1):], []template.Template{template.Literal(end)})...)
	}
	switch tag := n.ShortTag(); {
	case yamlfile.Unquoted(n):
		c.Fail(n, yamlfile.NeedsQuotes)
	case n.Kind == yaml.MappingNode:
		for _, e := range c.Entries(n) {
			name := template.Join(template.Literal(`"`),
				c.template(e.Key).Wholly(template.JSON), template.Literal(`":`))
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

// graphQL takes a query alone, or with its variables and the name of its operation.
func (c *compiler) graphQL(n *yaml.Node) template.Template {
	values := map[string]*yaml.Node{"query": n}
	if n.Kind == yaml.MappingNode {
		values = c.mapping(n, graphQLKeys).Values
	}
	if c.Text(values["query"]) == "" {
		c.Fail(n, "graphql needs a query, in quotes if it starts with {")
		return nil
	}
	pieces := []template.Template{template.Literal(`{"query":`), c.template(values["query"]).AsJSON()}
	if name := values["operation"]; name != nil {
		pieces = append(pieces, template.Literal(`,"operationName":`), c.template(name).AsJSON())
	}
	if variables := values["variables"]; variables != nil {
		pieces = append(pieces, template.Literal(`,"variables":`), c.json(variables))
	}
	return template.Join(append(pieces, template.Literal("}"))...)
}

// pairs lists the fields of a form in order, with one entry for each value. They are a mapping, in which a name may
// have a list of values, or a list of such mappings.
func (c *compiler) pairs(n *yaml.Node) (all []yamlfile.Entry) {
	for _, group := range c.List(n) {
		for _, e := range c.Entries(group) {
			if yamlfile.IsNull(e.Value) {
				all = append(all, e)
			}
			for _, value := range c.List(e.Value) {
				all = append(all, yamlfile.Entry{Key: e.Key, Value: value})
			}
		}
	}
	return all
}

func (c *compiler) form(n *yaml.Node) template.Template {
	var pieces []template.Template
	for _, e := range c.pairs(n) {
		name, value := c.template(e.Key).Wholly(template.Query), c.template(e.Value).Wholly(template.Query)
		pieces = append(pieces, template.Literal("&"), name, template.Literal("="), value)
	}
	return template.Join(pieces[min(len(pieces), 1):]...)
}

const (
	// boundary is fixed, so that a seed repeats a run to the byte.
	boundary     = "brunt-7f3a9c0e51d24b68a1c5e9d07b36f482"
	multipartEnd = "--" + boundary + "--\r\n"
)

var (
	quotedName        = strings.NewReplacer(`"`, "%22", "\r", "%0D", "\n", "%0A")
	lineBreaks        = strings.NewReplacer("\r", "%0D", "\n", "%0A")
	boundaryParameter = regexp.MustCompile(`(?i);\s*boundary=("[^"]*"|[^;]*)`)
)

// setMultipartType keeps a multipart type that the step gives, with our boundary in place of any of its own.
func (k *requestSpec) setMultipartType() {
	contentType := "multipart/form-data"
	k.headers = slices.DeleteFunc(k.headers, func(f field) bool {
		isType := strings.EqualFold(f.name, "Content-Type")
		if given, _ := f.value.Cut(); isType && strings.HasPrefix(strings.ToLower(given), "multipart/") {
			contentType = boundaryParameter.ReplaceAllString(given, "")
		}
		return isType
	})
	k.contentType = contentType + "; boundary=" + boundary
}

// partStart is a part's head as far as its name.
func partStart(name string) string {
	return fmt.Sprintf("--%s\r\nContent-Disposition: form-data; name=\"%s\"", boundary, quotedName.Replace(name))
}

func (c *compiler) multipart(n *yaml.Node) template.Template {
	var pieces []template.Template
	for _, e := range c.pairs(n) {
		head := partStart(e.Key.Value)
		var content template.Template
		if e.Value.Kind != yaml.MappingNode || yamlfile.Unquoted(e.Value) {
			content = c.template(e.Value)
		} else {
			var more string
			more, content = c.part(c.mapping(e.Value, uploadKeys))
			head += more
		}
		pieces = append(pieces, template.Literal(head+"\r\n\r\n"), content, template.Literal("\r\n"))
	}
	return template.Join(append(pieces, template.Literal(multipartEnd))...)
}

// part reads one that is more than text. It returns what follows the name in its head.
func (c *compiler) part(m yamlfile.Mapping) (head string, content template.Template) {
	fileName, contentType := c.Text(m.Values["name"]), c.Text(m.Values["type"])
	switch key := c.oneOf(m, "file", "text", "base64"); key {
	case "file":
		var usualType string
		content, usualType = c.contents(m.Values[key])
		fileName = cmp.Or(fileName, filepath.Base(c.file(m.Values[key])))
		contentType = cmp.Or(contentType, usualType)
	case "text":
		content = template.Join(c.template(m.Values[key]).In(placeOf(contentType)))
	case "base64":
		content = c.base64(m.Values[key])
	default:
		c.Fail(m.Node, "a part needs a file, text or base64")
	}
	if fileName != "" || m.Values["name"] != nil {
		head += `; filename="` + quotedName.Replace(fileName) + `"`
	}
	if contentType != "" {
		head += "\r\nContent-Type: " + lineBreaks.Replace(contentType)
	}
	return head, content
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
