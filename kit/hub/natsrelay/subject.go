package natsrelay

import (
	"errors"
	"fmt"
	"regexp"
	"runtime/debug"
	"slices"
	"strings"
)

// subjectPrefix comes before the program's import path in the default subject.
const subjectPrefix = "brunt.hub."

var (
	// majorVersion ends the path of a module from its second major version on, and of any module at gopkg.in.
	majorVersion = regexp.MustCompile(`[/.]v\d+$`)
	// genericNames are the elements of an import path that say nothing about which program it is.
	genericNames = strings.Fields(`api app application backend bin cmd demo example example.com example.org internal
		m main mod module myapp mymodule myproject project server service src test web websocket ws`)
)

// defaultSubject returns the subject that this program's replicas share, and no other program does.
func defaultSubject() (string, error) {
	info, _ := debug.ReadBuildInfo()
	program, err := programPath(info)
	if err != nil {
		return "", fmt.Errorf("set Options.Subject to a name that only this service uses: %w", err)
	}
	return subjectPrefix + program, nil
}

// programPath returns the import path of the main package without its module's major version, so that it is the same
// for every version of a program. It fails if other programs are likely to have that path too. info may be nil.
func programPath(info *debug.BuildInfo) (string, error) {
	if info == nil || info.Path == "" {
		return "", errors.New("the program has no build information to tell it from others")
	}
	if info.Path == "command-line-arguments" {
		return "", errors.New(`the program was built from a list of files, and so has no import path to tell it ` +
			`from others; "go build ." would give it one`)
	}
	path := info.Path
	if inModule, ok := strings.CutPrefix(path, info.Main.Path); ok {
		path = majorVersion.ReplaceAllString(info.Main.Path, "") + inModule
	}
	for element := range strings.SplitSeq(strings.ToLower(path), "/") {
		if !slices.Contains(genericNames, element) {
			return path, nil
		}
	}
	return "", fmt.Errorf("the program's import path, %q, is too common to tell it from others", info.Path)
}
