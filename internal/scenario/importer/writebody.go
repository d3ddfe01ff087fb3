package importer

import (
	"encoding/base64"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v4"
)

// body returns a step's key for it, and the Content-Type that goes without saying.
func (w *writer) body(c *call) (key string, value *yaml.Node, impliedType string) {
	switch {
	case c.file != "":
		return "file", w.path(c.file), ""
	case c.form != nil:
		return "form", w.pairs(w.hidden(c.form)), formType
	case c.parts != nil:
		return "multipart", w.parts(c.parts), ""
	case c.body == nil:
		return "", nil, ""
	case !isText(*c.body):
		return "base64", inBase64(*c.body), "application/octet-stream"
	case isGraphQL(c):
		return "graphql", w.graphQL(gjson.Parse(*c.body)), jsonType
	case isJSONDocument(*c.body):
		return "json", w.json("", gjson.Parse(*c.body)), jsonType
	case strings.Contains(strings.ToLower(c.header("Content-Type")), formType):
		return "body", w.source(w.loose(w.rawForm(*c.body))), ""
	}
	return "body", w.source(w.loose(*c.body)), ""
}

func inBase64(content string) *yaml.Node {
	return text(base64.StdEncoding.EncodeToString([]byte(content)))
}

// path is absolute, since a scenario's files are found from its own folder.
func (w *writer) path(name string) *yaml.Node {
	if absolute, err := filepath.Abs(name); err == nil && !strings.HasPrefix(name, markOpen) {
		name = absolute
	}
	return w.source(filepath.ToSlash(name))
}

func (w *writer) hidden(fields []pair) (all []pair) {
	for _, f := range fields {
		all = append(all, pair{f.name, w.nested(f.name, f.value)})
	}
	return all
}

func (w *writer) pairs(all []pair) *yaml.Node {
	var nodes []*yaml.Node
	for _, p := range all {
		nodes = append(nodes, w.source(p.name), w.source(p.value))
	}
	return inOrder(nodes)
}

// inOrder takes names and values in turn. It returns a mapping, or if a name comes twice, a list that keeps their
// order.
func inOrder(nodes []*yaml.Node) *yaml.Node {
	seen := map[string]bool{}
	each := list()
	for i := 0; i < len(nodes); i += 2 {
		seen[nodes[i].Value] = true
		each.Content = append(each.Content, &yaml.Node{Kind: yaml.MappingNode, Content: nodes[i : i+2 : i+2]})
	}
	if len(seen) < len(each.Content) {
		return each
	}
	return &yaml.Node{Kind: yaml.MappingNode, Content: nodes}
}

func (w *writer) parts(all []multipartPart) *yaml.Node {
	var nodes []*yaml.Node
	for _, p := range all {
		nodes = append(nodes, text(withoutMarks(p.name)), w.part(p))
	}
	return inOrder(nodes)
}

func (w *writer) part(p multipartPart) *yaml.Node {
	n := mapping()
	switch {
	case p.path != "":
		put(n, "file", w.path(p.path))
	case !isText(p.text):
		put(n, "base64", inBase64(p.text))
	case p.fileName != nil:
		put(n, "text", w.source(p.text))
	default:
		content := w.source(w.nested(p.name, p.text))
		if p.contentType == "" {
			return content
		}
		put(n, "text", content)
	}
	if p.fileName != nil {
		put(n, "name", text(withoutMarks(*p.fileName)))
	}
	if p.contentType != "" {
		put(n, "type", text(p.contentType))
	}
	return n
}

var graphQLStart = regexp.MustCompile(`^(\s|#.*)*((query|mutation|fragment)\b[^{]*)?\{\s*[\w.#]`)

// graphQLKeys are a scenario's for the members of a request.
var graphQLKeys = map[string]string{"query": "query", "variables": "variables", "operationName": "operation"}

// isGraphQL is false of a recorded call that had errors, since a graphql step fails on those.
func isGraphQL(c *call) bool {
	request := gjson.Parse(*c.body)
	if c.method != "POST" || !request.IsObject() || !graphQLStart.MatchString(request.Get("query").Str) ||
		!isJSONDocument(*c.body) {
		return false
	}
	for name, value := range request.ForEach {
		isBadOperation := name.Str == "operationName" && value.Type != gjson.String && value.Type != gjson.Null
		if graphQLKeys[name.Str] == "" || isBadOperation {
			return false
		}
	}
	return c.status < 400 && (c.response == nil || !gjson.GetBytes(c.response.body, "errors.0").Exists())
}

func (w *writer) graphQL(request gjson.Result) *yaml.Node {
	n := mapping()
	for name, value := range request.ForEach {
		if value.Type != gjson.Null {
			n.Content = append(n.Content, text(graphQLKeys[name.Str]), w.json(name.Str, value))
		}
	}
	return n
}

// json writes a value that has the given name as YAML.
func (w *writer) json(name string, value gjson.Result) *yaml.Node {
	const shortestSecretNumber = 4
	switch {
	case value.Type == gjson.String:
		return w.source(w.nested(name, value.Str))
	case value.Type == gjson.Number && isCredential(name, value.Raw) && len(value.Raw) >= shortestSecretNumber:
		return w.source(marked("number " + withoutMarks(w.hide(name, value.Raw))))
	case value.Type != gjson.JSON:
		return bare(value.Raw)
	case value.IsArray():
		items := list()
		for _, item := range value.Array() {
			items.Content = append(items.Content, w.json(name, item))
		}
		return items
	}
	members := mapping()
	for key, member := range value.ForEach {
		inner := key.Str
		// All that is within a password or a secret is one.
		isKey := strings.EqualFold(inner, "key") && isCredential(name, "")
		isSecretName := isPasswordName(name) || strings.Contains(strings.ToLower(name), "secret") || isKey
		if isSecretName && !isCredential(inner, "") {
			inner += "_" + name
		}
		members.Content = append(members.Content, w.source(key.Str), w.json(inner, member))
	}
	return members
}
