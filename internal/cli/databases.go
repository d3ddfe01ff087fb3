package cli

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/brunt-dev/brunt/internal/collect/database"
	"github.com/brunt-dev/brunt/internal/collect/mysql"
	"github.com/brunt-dev/brunt/internal/collect/postgres"
	"github.com/brunt-dev/brunt/internal/collect/redis"
)

// maxDatabases bounds how many servers are read at once.
const maxDatabases = 32

// databaseKind is one kind of server that the user may name.
type databaseKind struct {
	flag, help string
	open       func(address string) (database.Server, error)
}

var databaseKinds = []databaseKind{
	{
		"postgres", "read the statistics of the PostgreSQL server at this `URL`",
		func(url string) (database.Server, error) { return postgres.New(url) },
	},
	{
		"mysql", "read the statistics of the MySQL or MariaDB server at this `DSN`",
		func(dsn string) (database.Server, error) { return mysql.New(dsn) },
	},
	{
		"redis", "read the statistics of the Redis server at this `URL`",
		func(url string) (database.Server, error) { return redis.New(url) },
	},
}

func (k databaseKind) variable() string { return "BRUNT_" + strings.ToUpper(k.flag) }

// databaseFlags has the addresses that were given for each kind, by its flag.
type databaseFlags map[string]*[]string

func registerDatabases(flags *pflag.FlagSet) databaseFlags {
	f := databaseFlags{}
	for _, kind := range databaseKinds {
		f[kind.flag] = flags.StringArray(kind.flag, nil,
			fmt.Sprintf("%s; repeatable (default $%s)", kind.help, kind.variable()))
	}
	return f
}

// given reports whether any is on the command line.
func (f databaseFlags) given() bool {
	for _, addresses := range f {
		if len(*addresses) > 0 {
			return true
		}
	}
	return false
}

// read connects to nothing yet. A variable has one address on each line, and counts only if its flag is absent.
func (f databaseFlags) read() ([]*database.Source, error) {
	var sources []*database.Source
	for _, kind := range databaseKinds {
		origin, addresses := "--"+kind.flag, *f[kind.flag]
		if text := strings.TrimSpace(os.Getenv(kind.variable())); len(addresses) == 0 && text != "" {
			origin = kind.variable()
			addresses = strings.FieldsFunc(text, func(c rune) bool {
				return c == '\n' || c == '\r'
			})
		}
		for _, address := range addresses {
			server, err := kind.open(address)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", origin, err)
			}
			source := database.NewSource(server)
			if slices.ContainsFunc(sources, func(other *database.Source) bool {
				return other.String() == source.String()
			}) {
				return nil, fmt.Errorf("%s: %s is named twice; one URL shows all of a server's statements",
					origin, source)
			}
			sources = append(sources, source)
		}
	}
	if len(sources) > maxDatabases {
		return nil, fmt.Errorf("at most %d database servers can be read at once", maxDatabases)
	}
	return sources, nil
}
