package importer

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var requestLine = regexp.MustCompile(`^([A-Z]+)\s+(https?://\S+)$`)

// fromVegeta reads targets in vegeta's HTTP form.
func fromVegeta(text string) (*draft, error) {
	d := new(draft)
	for i, line := range strings.Split(text, "\n") {
		var err error
		line = strings.TrimSpace(line)
		switch m := requestLine.FindStringSubmatch(line); {
		case line == "" || line[0] == '#':
		case m != nil:
			d.calls = append(d.calls, &call{method: m[1], url: m[2], weight: 1})
		case len(d.calls) == 0:
			err = fmt.Errorf("a target starts with a method and a URL")
		case line[0] == '@':
			d.calls[len(d.calls)-1].file = line[1:]
		default:
			err = d.calls[len(d.calls)-1].addLine(line)
		}
		if err != nil {
			return nil, fmt.Errorf("%d: %w", i+1, err)
		}
	}
	return d, nil
}

// fromVegetaJSON reads its JSON form: a target a line.
func fromVegetaJSON(text string) (*draft, error) {
	d := new(draft)
	for i, line := range strings.Split(text, "\n") {
		var target struct {
			Method, URL string
			Header      map[string][]string
			Body        []byte
		}
		if strings.TrimSpace(line) == "" {
			continue
		} else if json.Unmarshal([]byte(line), &target) != nil || !site.MatchString(target.URL) {
			return nil, fmt.Errorf("%d: this is JSON, but no HAR, Postman collection, OpenAPI file, access log or vegeta target", i+1)
		}
		c := &call{method: strings.ToUpper(target.Method), url: target.URL, weight: 1}
		for _, name := range slices.Sorted(maps.Keys(target.Header)) {
			for _, value := range target.Header[name] {
				c.add(name, value)
			}
		}
		d.calls = append(d.calls, c)
		if len(target.Body) > 0 {
			c.body = new(string(target.Body))
		}
	}
	return d, nil
}
