package importer

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/brunt-dev/brunt/internal/units"
)

// heyHeaders are the flags that each set a header.
var heyHeaders = map[string]string{"A": "Accept", "U": "User-Agent", "host": "Host"}

func (d *draft) addHey(words []string) error {
	c := &call{weight: 1, follow: true}
	contentType := "text/html"
	load := map[string]string{"n": "200", "c": "50"}
	for i := 0; i < len(words); i++ {
		name, value, attached := strings.Cut(strings.TrimLeft(words[i], "-"), "=")
		isSwitch := name == "h2" || strings.HasPrefix(name, "disable-")
		if !strings.HasPrefix(words[i], "-") {
			c.url = withScheme(words[i])
			continue
		}
		if !isSwitch && !attached && i+1 < len(words) {
			i++
			value = words[i]
		}
		switch name {
		case "h2":
			c.prefersHTTP2 = true
		case "disable-redirects":
			c.follow = false
		case "disable-keepalive":
			d.note("Pass --no-keepalive to brunt run, as you did to hey.")
		case "m":
			c.method = strings.ToUpper(value)
		case "H":
			if err := c.addLine(value); err != nil {
				return err
			}
		case "A", "U", "host":
			c.add(heyHeaders[name], value)
		case "T":
			contentType = value
		case "d":
			c.body = &value
		case "D":
			c.file = value
		case "a":
			c.user = value
		case "x":
			d.proxy = withScheme(value)
		default:
			load[name] = value
		}
	}
	if c.url == "" {
		return errors.New("the hey command has no URL")
	}
	if c.body != nil || c.file != "" {
		c.byDefault("Content-Type", contentType)
	}
	d.calls = append(d.calls, c)
	if plainValue.MatchString(load["c"] + load["n"] + load["z"]) {
		d.remarks = append(d.remarks, "For hey's load: brunt run THIS-FILE "+heysLoad(load))
	} else {
		d.note("hey's -c, -n or -z is not a plain number or time: choose the load when you run it.")
	}
	return nil
}

// plainValue is safe in a comment, and in the shell that it may be pasted into.
var plainValue = regexp.MustCompile(`^[0-9a-z.]+$`)

func heysLoad(load map[string]string) string {
	flags := "-c " + load["c"] + " -n " + load["n"]
	if load["z"] != "" {
		flags = "-c " + load["c"] + " -d " + load["z"]
	}
	// hey's rate is per worker.
	if each, err := units.ParseNumber(load["q"]); err == nil && each > 0 {
		workers, _ := units.ParseNumber(load["c"])
		flags += fmt.Sprint(" -R ", each*workers)
	}
	return flags
}
