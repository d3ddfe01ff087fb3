package importer

import (
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/brunt-dev/brunt/internal/scenario"
	"github.com/brunt-dev/brunt/internal/shell"
)

var (
	prompt = regexp.MustCompile(`(?m)^\s*(?:[$>%]|\w+@[\w.-]+:\S*\$) (curl|hey)\b`)
	// windowsForm finds cmd.exe's carets or its doubled quotes, before any single quote.
	windowsForm = regexp.MustCompile(`^[^']*?(\s\^["\n]|[{\[,]\s*""\w)`)
)

// fromCommands reads curl and hey commands, as for a POSIX shell or for cmd.exe.
func fromCommands(text string, options Options) (*draft, error) {
	commands, err := splitCommands(prompt.ReplaceAllStringFunc(text, withoutPrompt))
	if err != nil {
		return nil, err
	}
	d := &draft{journey: true}
	return d, d.addCommands(commands, &curlReader{draft: d, isAimed: options.To != nil})
}

// senders are the programs whose commands are imported.
var senders = []string{"curl", "hey"}

// addCommands adds the requests that are sure to be sent, and notes the others.
func (d *draft) addCommands(commands []shell.Statement, curl *curlReader) error {
	for _, c := range commands {
		if slices.Equal(c.Args, []string{"--version"}) {
			continue
		}
		switch c.Runs {
		case shell.Doubtful:
			d.note(fmt.Sprintf("The request on line %d is left out, since only running the script would tell whether it is sent. "+
				"To get it, run the script through `brunt record`.", c.Line))
			continue
		case shell.Repeated:
			d.note(fmt.Sprintf("The request on line %d is in a loop whose passes can't be counted, so it becomes one step.", c.Line))
		}
		if c.AssignedTo != "" {
			d.note(fmt.Sprintf("The script makes %s of the response on line %d. If later steps use that, give the step a save; "+
				"until then they take it from the environment.", c.AssignedTo, c.Line))
		}
		read := curl.read
		if c.Program == "hey" {
			read = d.addHey
		}
		err := checkInputFiles(c)
		if err == nil {
			err = read(c.Args)
		}
		if err != nil {
			return fmt.Errorf("%d: %w", c.Line, err)
		}
	}
	return nil
}

// checkInputFiles refuses a command that would read something other than what is on disk now.
func checkInputFiles(c shell.Statement) error {
	const advice = "put the content in the command, or run the script through `brunt record`"
	for _, name := range inputFiles(c) {
		switch {
		case name == "-" || name == "/dev/null":
		case slices.Contains(c.Written, path.Clean(name)):
			return fmt.Errorf("the command reads %s, which the script writes; %s", name, advice)
		case c.HasMoved && !path.IsAbs(name):
			return fmt.Errorf("the command reads %s after a cd; give its whole path, or %s", name, advice)
		}
	}
	return nil
}

// These find the file in the values of curl's options.
var (
	wholeValueFile = regexp.MustCompile(`^@(.+)`)
	namedValueFile = regexp.MustCompile(`^[^=@]*@(.+)`)
	formPartFile   = regexp.MustCompile(`^[^=]*=[@<]"?([^;"]+)`)
	fileInOption   = map[string]*regexp.Regexp{
		"data": wholeValueFile, "data-ascii": wholeValueFile, "data-binary": wholeValueFile, "json": wholeValueFile,
		"header": wholeValueFile, "data-urlencode": namedValueFile, "url-query": namedValueFile, "form": formPartFile,
		"upload-file": regexp.MustCompile(`(.+)`),
	}
)

// inputFiles lists the files whose content a command sends.
func inputFiles(c shell.Statement) (names []string) {
	if c.Program == "hey" {
		if at := slices.Index(c.Args, "-D"); at >= 0 && at+1 < len(c.Args) {
			names = append(names, c.Args[at+1])
		}
		return names
	}
	// A wrong option is reported when the command is read.
	options, _ := curlOptions(c.Args)
	for _, o := range options {
		if pattern := fileInOption[o.name]; pattern != nil {
			if found := pattern.FindStringSubmatch(o.value); found != nil {
				names = append(names, found[1])
			}
		}
	}
	return names
}

// withoutPrompt keeps the line breaks before a prompt, so that lines keep their numbers.
func withoutPrompt(start string) string {
	breaks := strings.Repeat("\n", strings.Count(start, "\n"))
	return breaks + start[strings.LastIndexByte(start, ' ')+1:]
}

func splitCommands(text string) ([]shell.Statement, error) {
	if windowsForm.MatchString(text) {
		return splitWindows(text), nil
	}
	return shell.ReadScript(text, senders, secretNames{}.shellVariable)
}

// shellVariable returns the value that a script gave to a variable. If there is none, or it is a credential, it returns
// the mark of an environment variable.
func (names secretNames) shellVariable(v shell.Variable) string {
	isKey := strings.HasSuffix(strings.ToLower(v.Name), "key") && isToken(v.Value)
	isPlainValue := v.IsKnown && !isKey && !isCredential(v.Name, v.Value)
	if isPlainValue || isOneMark(v.Value) {
		return v.Value
	}
	// A script may assign one secret after another to the same name.
	identity := cmp.Or(v.Value, fmt.Sprint("unknown value ", v.Version))
	name := names.distinct(v.Name, "_VALUE_", identity)
	// The machine's own USER must not stand in for the script's.
	if v.IsAssigned && slices.Contains(systemVariables, name) {
		name = "APP_" + name
	}
	return marked("env." + name)
}

// splitWindows undoes cmd.exe's carets, and then the quoting that programs undo themselves.
func splitWindows(text string) (commands []shell.Statement) {
	var word strings.Builder
	var inWord, quoted bool
	current, line := shell.Statement{Line: 1}, 1
	endWord := func() {
		if inWord {
			current.Args = append(current.Args, word.String())
		}
		word.Reset()
		inWord = false
	}
	for i := 0; i <= len(text); i++ {
		c := byte('\n') // the end of the text ends a line
		if i < len(text) {
			c = text[i]
		}
		escaped := false
		if strings.HasPrefix(text[i:], "^\n\n") && quoted { // a line break within a value
			c = '\n'
			i += 2
			line += 2
			escaped = true
		} else if strings.HasPrefix(text[i:], "^\n") {
			i++
			line++
			continue
		} else if c == '^' && i+1 < len(text) {
			i++
			c = text[i]
			escaped = true
		}
		next := strings.TrimPrefix(text[min(i+1, len(text)):], "^")
		switch {
		case c == '\\' && quoted && next != "" && (next[0] == '"' || next[0] == '\\'):
			word.WriteByte(next[0])
			i = len(text) - len(next)
		case c == '"' && quoted && strings.HasPrefix(text[i+1:], `"`): // two quotes within quotes are one
			word.WriteByte('"')
			i++
		case c == '"':
			quoted, inWord = !quoted, true
		case (c == '\n' || c == '&' && !quoted) && !escaped:
			endWord()
			if len(current.Args) > 0 && slices.Contains(senders, shell.ProgramName(current.Args[0])) {
				current.Program, current.Args = shell.ProgramName(current.Args[0]), current.Args[1:]
				commands = append(commands, current)
			}
			line += strings.Count(string(c), "\n")
			current, quoted = shell.Statement{Line: line}, false
		case (c == ' ' || c == '\t') && !quoted:
			endWord()
		default:
			word.WriteByte(c)
			inWord = true
		}
	}
	return commands
}

func withScheme(address string) string {
	if strings.Contains(address, "://") || strings.HasPrefix(address, markOpen) {
		return address
	}
	return "http://" + address
}

// addLine takes "Name: value". With no value, it is curl's way to send none.
func (c *call) addLine(line string) error {
	if name, empty := strings.CutSuffix(line, ";"); empty && !strings.Contains(line, ":") {
		c.add(name, "")
		return nil
	}
	f, err := scenario.ParseHeader(line)
	if err == nil && f.Value != "" {
		c.add(f.Name, f.Value)
	}
	return err
}
