// Package release says which build of the project this is.
package release

import (
	"cmp"
	"runtime/debug"
)

// given is set by the linker, for a build from source that has no git history.
var given string

// Version is this program's.
func Version() string {
	info, _ := debug.ReadBuildInfo()
	return cmp.Or(given, Stamped(info))
}

// Stamped is the version that the go command took from git: a tag, or a time and a commit. info may be nil.
func Stamped(info *debug.BuildInfo) string {
	if info == nil || info.Main.Version == "" || info.Main.Version == "(devel)" {
		return "v0.0.0-dev"
	}
	return info.Main.Version
}

// LinkerFlag makes a program report version in place of the stamped one.
func LinkerFlag(version string) string {
	return "-X=github.com/brunt-dev/brunt/internal/release.given=" + version
}
