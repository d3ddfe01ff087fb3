package importer

import (
	"fmt"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/brunt-dev/brunt/internal/input"
)

// variables resolves the {{names}} of a Postman collection or a .http file.
type variables struct {
	draft *draft
	// values has those that the file or its environment gives.
	values map[string]string
	// secret has those that the environment marks as such.
	secret map[string]bool
	// saved has the scenario's name for each that an earlier request's script sets.
	saved map[string]string
	// secretNames has the secrets that were written out.
	secretNames secretNames
	// other, if not nil, resolves what only one format has. It returns "" for a name that it does not know.
	other func(name string) string
}

// maxEnvironment bounds a file of variables.
const maxEnvironment = 16 << 20

func newVariables(d *draft) *variables {
	return &variables{
		draft: d, values: map[string]string{}, secret: map[string]bool{}, saved: map[string]string{},
		secretNames: secretNames{},
	}
}

// readEnvironment takes Postman's file, or one that has an object of values for each environment. For that, a #NAME
// after the path chooses among several.
func (v *variables) readEnvironment(argument string) error {
	if argument == "" {
		return nil
	}
	path, chosen, _ := strings.Cut(argument, "#")
	text, err := input.ReadText(path, maxEnvironment)
	if err != nil {
		return fmt.Errorf("1: --environment: %w", err)
	}
	file := gjson.Parse(withoutMarks(string(text)))
	if !gjson.ValidBytes(text) || !file.IsObject() {
		return fmt.Errorf("1: --environment: %s is not a JSON object", path)
	}
	if entries := file.Get("values"); entries.IsArray() {
		v.setAll(entries)
		return nil
	}
	environments := file.Map()
	shared := environments["$shared"]
	maps.DeleteFunc(environments, func(name string, values gjson.Result) bool {
		return !values.IsObject() || name == "$shared"
	})
	names := slices.Sorted(maps.Keys(environments))
	switch {
	case len(names) == 0:
		environments[chosen] = file
	case len(names) == 1 && chosen == "":
		chosen = names[0]
	case !slices.Contains(names, chosen):
		return fmt.Errorf("1: --environment: %s has %s; choose one, as in %s#%s",
			path, strings.Join(names, ", "), path, names[0])
	}
	for _, values := range []gjson.Result{shared, environments[chosen]} {
		for name, value := range values.ForEach {
			v.values[name.Str] = value.String()
		}
	}
	return nil
}

// setAll takes Postman's list of keys and values.
func (v *variables) setAll(entries gjson.Result) {
	for _, e := range entries.Array() {
		if name := e.Get("key").String(); isEnabled(e) {
			v.values[name] = withoutMarks(e.Get("value").String())
			v.secret[name] = e.Get("type").Str == "secret"
		}
	}
}

func isEnabled(entry gjson.Result) bool {
	return !entry.Get("disabled").Bool() && entry.Get("enabled").Type != gjson.False
}

var reference = regexp.MustCompile(`\{\{\s*([^{}]+?)\s*\}\}`)

// resolve puts each variable's value in its place, or a mark if only the scenario can know that.
func (v *variables) resolve(text string) string {
	// This bounds values that refer to each other.
	budget := 1000
	var resolve func(string) string
	resolve = func(text string) string {
		return reference.ReplaceAllStringFunc(text, func(match string) string {
			budget--
			name := reference.FindStringSubmatch(match)[1]
			if mark := v.markOf(name); mark != "" {
				return mark
			}
			// A % asks for the value to be escaped for a URL.
			name, isEscaped := strings.CutPrefix(name, "%")
			// An empty value is a placeholder. Sent as it is, it would turn /items/{{id}} into the whole collection.
			value := v.values[name]
			isSecret := v.secret[name] || isCredential(name, value) && !reference.MatchString(value)
			if value == "" || isSecret || budget < 0 {
				return environmentMark(name)
			}
			if isEscaped {
				return escapeText(resolve(value), url.QueryEscape)
			}
			return resolve(value)
		})
	}
	return resolve(withoutMarks(text))
}

// systemVariables are set on most machines, whose own values must not be sent by mistake.
var systemVariables = strings.Fields("PATH HOME USER USERNAME LOGNAME SHELL LANG LANGUAGE TERM HOST HOSTNAME MAIL EDITOR DISPLAY TEMP TMP OS TZ")

func environmentMark(name string) string {
	name = variableName(strings.Join(wordsOf(name), "_"))
	if slices.Contains(systemVariables, name) {
		name = "APP_" + name
	}
	return marked("env." + name)
}

// hidden returns the mark of a variable for a secret that is written out. Different secrets get different ones.
func (v *variables) hidden(name, secret string) string {
	if isOneMark(secret) {
		return secret
	}
	return environmentMark(v.secretNames.distinct(name, "_", secret))
}

// secretNames has the secrets that a file has given to each name, in their order.
type secretNames map[string][]string

// distinct returns name for the first secret that has it. Each later secret gets the separator and a number added.
func (names secretNames) distinct(name, separator, secret string) string {
	if !slices.Contains(names[name], secret) {
		names[name] = append(names[name], secret)
	}
	if at := slices.Index(names[name], secret); at > 0 {
		return fmt.Sprint(name, separator, at+1)
	}
	return name
}

// markOf is empty for a variable that has a fixed value, or none.
func (v *variables) markOf(name string) string {
	if saved := v.saved[name]; saved != "" {
		return marked(saved)
	}
	if strings.HasPrefix(name, "$") {
		return v.dynamic(strings.FieldsFunc(name, func(r rune) bool { return strings.ContainsRune(" \t(,)", r) }))
	}
	if v.other != nil {
		return v.other(name)
	}
	return ""
}

// dynamic takes the name of a variable such as $guid, and its arguments.
func (v *variables) dynamic(words []string) string {
	name, arguments := strings.ToLower(words[0][1:]), words[1:]
	switch {
	case name == "guid" || strings.HasSuffix(name, "uuid"):
		return marked("uuid")
	case name == "timestamp" && len(arguments) == 0:
		return marked("now unix")
	case name == "isotimestamp" || name == "datetime" && slices.Equal(arguments, []string{"iso8601"}):
		return marked("now")
	case (name == "randomint" || name == "random.integer") && len(arguments) == 2 && isNumber(arguments[0]) &&
		isNumber(arguments[1]):
		return marked("int " + arguments[0] + " " + arguments[1])
	case name == "randomint":
		return marked("int 0 1000")
	case name == "randomboolean":
		return marked("pick true false")
	case strings.HasSuffix(name, "email"):
		return marked("text 12") + "@example.com"
	case (name == "processenv" || name == "dotenv") && len(arguments) == 1:
		return marked("env." + variableName(arguments[0]))
	case strings.HasPrefix(name, "env."):
		return marked("env." + variableName(words[0][len("$env."):]))
	case strings.HasPrefix(name, "random"):
		v.draft.note("{{" + words[0] + "}} became random letters.")
		return marked("text 8")
	}
	v.draft.note("{{" + words[0] + "}} has no equal in a scenario, so it comes from the environment.")
	return environmentMark(name)
}

var (
	// setter finds a script's statement that sets a variable, and its expression.
	setter = regexp.MustCompile(`(?m)(?:(?:pm\.(?:environment|collectionVariables|globals|variables)|client\.global)\.set|` +
		`postman\.set(?:Environment|Global)Variable)\(\s*["'` + "`" + `]([^"'` + "`" + `]+)["'` + "`" +
		`]\s*,\s*(.+?)\s*\)\s*(?:;|$)`)
	// alias finds a statement that gives a name to an expression.
	alias = regexp.MustCompile(`(?m)\b(?:var|let|const)\s+(\w+)\s*=\s*(.+?)\s*(?:;|$)`)
	// bodyMember finds the response's JSON, and the members that follow it.
	bodyMember = regexp.MustCompile(`^(?:pm\.response\.json\(\)|JSON\.parse\((?:responseBody|pm\.response\.text\(\))\)|response\.body)` +
		`((?:\??\.\w+|\[\d+\]|\['[\w-]+'\]|\["[\w-]+"\])*)$`)
	headerValue   = regexp.MustCompile(`^(?:pm\.response\.headers\.get|postman\.getResponseHeader|response\.headers\.valueOf)\(["']([\w-]+)["']\)$`)
	cookieValue   = regexp.MustCompile(`^pm\.cookies\.get\(["']([^"']+)["']\)$`)
	scriptComment = regexp.MustCompile(`(?m)(^|\s)//.*$|(?s:/\*.*?\*/)`)
	firstName     = regexp.MustCompile(`^\w+`)
)

// clearing are the values with which a script forgets a variable, most often after a failure.
var clearing = []string{"null", "undefined", `""`, "''"}

// readScript has a call save what its script takes from the response. Scripts are not run.
func (v *variables) readScript(c *call, script string) {
	script = scriptComment.ReplaceAllString(script, "")
	aliases := map[string]string{}
	expand := func(expression string) string {
		return firstName.ReplaceAllStringFunc(expression, func(name string) string {
			if meaning, has := aliases[name]; has {
				return meaning
			}
			return name
		})
	}
	for _, m := range alias.FindAllStringSubmatch(script, -1) {
		aliases[m[1]] = expand(m[2])
	}
	for _, m := range setter.FindAllStringSubmatch(script, -1) {
		name, expression := m[1], expand(m[2])
		if slices.Contains(clearing, expression) {
			continue
		}
		var from pair
		if member := bodyMember.FindStringSubmatch(expression); member != nil &&
			!strings.HasSuffix(expression, ".length") {
			from = pair{"json", "$" + strings.ReplaceAll(member[1], "?.", ".")}
		} else if header := headerValue.FindStringSubmatch(expression); header != nil {
			from = pair{"header", header[1]}
		} else if cookie := cookieValue.FindStringSubmatch(expression); cookie != nil {
			from = pair{"cookie", cookie[1]}
		} else {
			v.draft.note(fmt.Sprintf("A script computes %q, and scripts are not run. Add a save or a set for it.",
				name))
			delete(v.values, name)
			delete(v.saved, name)
			continue
		}
		v.saved[name] = c.addSave(name, from)
	}
}

// addSave returns the variable's name in the scenario.
func (c *call) addSave(name string, from pair) string {
	name = scenarioName(name)
	c.saves = slices.DeleteFunc(c.saves, func(s save) bool { return s.name == name })
	c.saves = append(c.saves, save{name, []pair{from}})
	return name
}

// splitWrittenLogin makes a setup of the requests up to a login, if that is how a collection starts.
func (d *draft) splitWrittenLogin() {
	for _, c := range d.calls {
		c.normalize()
	}
	login := slices.IndexFunc(d.calls, func(c *call) bool {
		savesToken := slices.ContainsFunc(c.saves, func(s save) bool { return isCredential(s.name, "") })
		return c.writes() && savesToken && !registrationPath.MatchString(c.url)
	})
	const loginWithin = 3
	if login < loginWithin {
		d.splitSetup(login)
	}
}
