package collect

import (
	"testing"

	"github.com/brunt-dev/brunt/internal/evidence"
)

func TestLibrariesOfADistributionsBuild(t *testing.T) {
	for libraryFile, foreign := range map[string]bool{"entgo.io/ent/sql/driver.go": true, "/work/ent/sql/driver.go": false} {
		stack := evidence.Stack{
			{Func: "database/sql.(*DB).Query", File: "database/sql/sql.go"},
			{Func: "entgo.io/ent/sql.Conn.Query", File: libraryFile},
			{Func: "github.com/a/app/store.Get", File: "github.com/a/app/store/get.go"},
			{Func: "main.main", File: "github.com/a/app/cmd/app/main.go"},
		}
		markForeign(&evidence.Observation{CPU: []evidence.Sample{{Stack: stack}}})
		if stack[0].Foreign || stack[1].Foreign != foreign || stack[2].Foreign || stack[3].Foreign {
			t.Errorf("%+v", stack)
		}
	}
}
