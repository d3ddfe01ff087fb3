package main

import (
	"encoding/json"
	"net/url"
	"strings"
)

const defaultName = "world"

// A greeting appends the response to a query. The two give the same bytes.
var greetings = map[string]func(response []byte, query string) []byte{"json": marshalGreeting, "append": appendGreeting}

// marshalGreeting is what c.Query and c.JSON(200, gin.H{...}) do.
func marshalGreeting(_ []byte, query string) []byte {
	values, _ := url.ParseQuery(query)
	name := values.Get("name")
	if name == "" {
		name = defaultName
	}
	response, _ := json.Marshal(map[string]any{"message": "Hello, " + name})
	return response
}

// appendGreeting allocates nothing, unless the query has something to unescape or to escape.
func appendGreeting(response []byte, query string) []byte {
	name, first := strings.CutPrefix(query, "name=")
	if query != "" && (!first || strings.ContainsFunc(name, needsCare)) {
		return marshalGreeting(response, query)
	} else if name == "" {
		name = defaultName
	}
	return append(append(append(response, `{"message":"Hello, `...), name...), `"}`...)
}

func needsCare(r rune) bool {
	return !('a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' || '0' <= r && r <= '9' || r == '-' || r == '.' || r == '_')
}
