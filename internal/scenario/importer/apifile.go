package importer

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi2"
	"github.com/getkin/kin-openapi/openapi2conv"
	"github.com/getkin/kin-openapi/openapi3"
	"github.com/tidwall/gjson"
	"go.yaml.in/yaml/v4"
)

// maxAPIFile is several times the largest that are published.
const maxAPIFile = 64 << 20

// The library reads every number as a float64, which has too few digits for a long id. So a long number goes through it
// as a string that starts with longNumber.
const longNumber = "\ue002"

var (
	longInteger = regexp.MustCompile(`^-?[1-9]\d{15,}$`)
	// boundName matches the name of a keyword whose value must stay a number.
	boundName = regexp.MustCompile(`^(min|max|exclusiveM|multipleOf)`)
)

// loadAPI reads OpenAPI 3 or Swagger 2, as JSON or YAML. It follows no reference out of the file.
func loadAPI(text []byte) (*openapi3.T, error) {
	if len(text) > maxAPIFile {
		return nil, fmt.Errorf("1: the file is larger than the limit of %d MiB", maxAPIFile>>20)
	}
	document, err := apiAsJSON(text)
	if err != nil {
		return nil, err
	}
	var api *openapi3.T
	if gjson.GetBytes(document, "swagger").Exists() {
		api, err = convertSwagger(document)
	} else {
		api, err = openapi3.NewLoader().LoadFromData(document)
	}
	if err != nil {
		return nil, fmt.Errorf("1: %w", err)
	}
	return api, nil
}

func convertSwagger(document []byte) (api *openapi3.T, err error) {
	// The converter trusts its input, and a null where it expects an object makes it panic.
	defer func() {
		if recover() != nil {
			err = fmt.Errorf("this is not valid Swagger 2")
		}
	}()
	var old openapi2.T
	if err := json.Unmarshal(document, &old); err != nil {
		return nil, err
	}
	for _, item := range old.Paths {
		for method, operation := range item.Operations() {
			if method != "GET" && method != "HEAD" {
				operation.Parameters = withSharedFormParameters(&old, item, operation)
			}
			settleFormType(operation, old.Consumes)
		}
		item.Parameters = slices.DeleteFunc(item.Parameters, func(p *openapi2.Parameter) bool {
			return formParameter(&old, p) != nil
		})
	}
	api, err = openapi2conv.ToV3(&old)
	if err != nil {
		return nil, err
	}
	// The converter drops a base path that has no host, and the formats of arrays.
	if len(api.Servers) == 0 {
		api.Servers = openapi3.Servers{{URL: old.BasePath}}
	}
	for path, item := range old.Paths {
		for method, operation := range item.Operations() {
			keepCollectionFormats(operation.Parameters, api.Paths.Value(path).GetOperation(method).Parameters)
		}
	}
	return api, nil
}

// formParameter returns p, or the parameter that it refers to, if that is a field of a form. Otherwise it returns nil.
func formParameter(api *openapi2.T, p *openapi2.Parameter) *openapi2.Parameter {
	if name, isReference := strings.CutPrefix(p.Ref, "#/parameters/"); isReference {
		p = api.Parameters[name]
	}
	if p == nil || p.In != "formData" {
		return nil
	}
	return p
}

// withSharedFormParameters returns an operation's parameters, with the form's fields that it refers to or has from its
// path written out.
func withSharedFormParameters(
	api *openapi2.T, item *openapi2.PathItem, operation *openapi2.Operation,
) (all openapi2.Parameters) {
	for _, p := range operation.Parameters {
		all = append(all, cmp.Or(formParameter(api, p), p))
	}
	for _, p := range item.Parameters {
		field := formParameter(api, p)
		if field != nil && !slices.ContainsFunc(all, func(own *openapi2.Parameter) bool {
			return own.In == field.In && own.Name == field.Name
		}) {
			all = append(all, field)
		}
	}
	return all
}

// settleFormType gives an operation with form parameters a type of form, if the file names none for it.
func settleFormType(operation *openapi2.Operation, byDefault []string) {
	var hasForm, hasFile bool
	for _, p := range operation.Parameters {
		hasForm = hasForm || p.In == "formData"
		hasFile = hasFile || p.Type.Is("file")
	}
	if !hasForm {
		return
	}
	if len(operation.Consumes) == 0 {
		operation.Consumes = slices.Clone(byDefault)
	}
	operation.Consumes = slices.DeleteFunc(operation.Consumes, func(kind string) bool {
		return !strings.Contains(kind, "form")
	})
	switch {
	case hasFile:
		operation.Consumes = []string{"multipart/form-data"}
	case len(operation.Consumes) == 0:
		operation.Consumes = []string{formType}
	}
}

func keepCollectionFormats(old openapi2.Parameters, converted openapi3.Parameters) {
	styles := map[string]string{
		"ssv":   openapi3.SerializationSpaceDelimited,
		"pipes": openapi3.SerializationPipeDelimited,
	}
	for _, p := range old {
		if now := converted.GetByInAndName(p.In, p.Name); now != nil && p.In == openapi3.ParameterInQuery {
			now.Style, now.Explode = styles[p.CollectionFormat], new(p.CollectionFormat == "multi")
		}
	}
}

// apiAsJSON marks the long numbers of a file.
func apiAsJSON(text []byte) ([]byte, error) {
	var document any
	if bytes.HasPrefix(bytes.TrimSpace(text), []byte(`{`)) && json.Valid(text) {
		decoder := json.NewDecoder(bytes.NewReader(text))
		decoder.UseNumber()
		// It is valid.
		decoder.Decode(&document)
		return json.Marshal(markLongNumbers("", document))
	}
	var root yaml.Node
	err := yaml.Unmarshal(text, &root)
	if err == nil {
		tagForJSON("", &root)
		err = root.Decode(&document)
	}
	if broken, known := err.(*yaml.LoadError); known {
		return nil, fmt.Errorf("%d: the file is not valid YAML or JSON: %s", broken.Mark.Line, broken.Message)
	}
	if err == nil {
		text, err = json.Marshal(document)
	}
	if err != nil {
		return nil, fmt.Errorf("1: %w", err)
	}
	return text, nil
}

func markLongNumbers(name string, value any) any {
	switch value := value.(type) {
	case map[string]any:
		for key, member := range value {
			value[key] = markLongNumbers(key, member)
		}
	case []any:
		for i, item := range value {
			value[i] = markLongNumbers(name, item)
		}
	case json.Number:
		if name == "swagger" || name == "version" {
			return string(value)
		}
		if longInteger.MatchString(string(value)) && !boundName.MatchString(name) {
			return longNumber + string(value)
		}
	}
	return value
}

// tagForJSON makes strings of keys, dates and versions, and marks long numbers.
func tagForJSON(name string, n *yaml.Node) {
	if n.Kind == yaml.ScalarNode {
		isLong := n.Style == 0 && longInteger.MatchString(n.Value) && !boundName.MatchString(name)
		if isLong {
			n.Value = longNumber + n.Value
		}
		isVersion := n.ShortTag() == "!!float" && strings.Contains(" swagger openapi version ", " "+name+" ")
		if isLong || isVersion || n.ShortTag() == "!!timestamp" {
			n.Tag = "!!str"
		}
	}
	for i, child := range n.Content {
		switch {
		case n.Kind != yaml.MappingNode:
			tagForJSON(name, child)
		case i%2 == 1:
			tagForJSON(n.Content[i-1].Value, child)
		case child.Kind == yaml.ScalarNode && child.Value != "<<":
			child.Tag = "!!str"
		}
	}
}
