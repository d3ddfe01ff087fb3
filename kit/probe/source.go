package probe

import (
	"embed"
	"io/fs"
)

//go:embed probe.go profiles.go state.go process.go registry.go guards.go knobs.go sql.go since125.go before125.go
var source embed.FS

// Source returns the files that `brunt --build` compiles into a service: all
// that works without the service's help. It is of no use to a service itself.
func Source() fs.FS { return source }
