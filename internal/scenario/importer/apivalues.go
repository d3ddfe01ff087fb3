package importer

import (
	"cmp"
	"encoding/json"
	"html"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
)

// This file writes the values of an OpenAPI file. They are what encoding/json decodes to, or a varying.

// varying is a made-up value that changes with each request.
type varying struct {
	text string // with marks
	// lowest and highest are values that it may take, to validate.
	lowest, highest any
}

func encodeJSON(value any) string {
	var items []string
	switch value := value.(type) {
	case varying:
		return quoteJSON(value.text)
	case string:
		if digits, isLong := strings.CutPrefix(value, longNumber); isLong {
			return digits
		}
	case float64:
		return strconv.FormatFloat(value, 'f', -1, 64)
	case []any:
		for _, item := range value {
			items = append(items, encodeJSON(item))
		}
		return "[" + strings.Join(items, ",") + "]"
	case map[string]any:
		for _, name := range slices.Sorted(maps.Keys(value)) {
			items = append(items, quoteJSON(name)+":"+encodeJSON(value[name]))
		}
		return "{" + strings.Join(items, ",") + "}"
	}
	encoded, err := json.Marshal(value)
	if err != nil {
		return "null"
	}
	return string(encoded)
}

// plainText is a string without its quotes, and JSON for any other value.
func plainText(value any) string {
	switch value := value.(type) {
	case nil:
		return ""
	case varying:
		return value.text
	case string:
		return strings.TrimPrefix(value, longNumber)
	}
	return encodeJSON(value)
}

// encodeXML follows the xml keywords of a schema.
func encodeXML(value any, schema *openapi3.SchemaRef) string {
	name := "root"
	if schema != nil && schema.Ref != "" {
		name = path.Base(schema.Ref)
	}
	var out strings.Builder
	out.WriteString(`<?xml version="1.0" encoding="UTF-8"?>`)
	writeElement(&out, name, value, schema, true)
	return out.String()
}

// xmlOf has the name filled in, with its prefix.
func xmlOf(name string, schema *openapi3.Schema) openapi3.XML {
	settings := *cmp.Or(schema.XML, new(openapi3.XML))
	settings.Name = cmp.Or(settings.Name, name)
	if settings.Prefix != "" {
		settings.Name = settings.Prefix + ":" + settings.Name
	}
	return settings
}

func writeElement(out *strings.Builder, name string, value any, reference *openapi3.SchemaRef, isRoot bool) {
	schema := flatten(reference)
	settings := xmlOf(name, schema)
	items, isArray := value.([]any)
	members, isObject := value.(map[string]any)
	writeItems := func() {
		for _, item := range items {
			writeElement(out, name, item, schema.Items, false)
		}
	}
	if isArray && !settings.Wrapped && !isRoot {
		writeItems()
		return
	}

	out.WriteString("<" + settings.Name)
	if settings.Namespace != "" {
		out.WriteString(" " + strings.TrimSuffix("xmlns:"+settings.Prefix, ":") + `="` +
			html.EscapeString(settings.Namespace) + `"`)
	}
	var children []string
	for _, key := range slices.Sorted(maps.Keys(members)) {
		if inner := xmlOf(key, flatten(schema.Properties[key])); inner.Attribute {
			out.WriteString(" " + inner.Name + `="` + escapeText(plainText(members[key]), html.EscapeString) + `"`)
		} else {
			children = append(children, key)
		}
	}
	out.WriteString(">")
	writeItems()
	for _, key := range children {
		writeElement(out, key, members[key], schema.Properties[key], false)
	}
	if !isArray && !isObject {
		out.WriteString(escapeText(plainText(value), html.EscapeString))
	}
	out.WriteString("</" + settings.Name + ">")
}
