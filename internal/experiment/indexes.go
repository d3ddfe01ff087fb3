package experiment

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/brunt-dev/brunt/internal/collect/database"
	"github.com/brunt-dev/brunt/internal/diagnose"
	"github.com/brunt-dev/brunt/internal/diagnose/rules"
	"github.com/brunt-dev/brunt/internal/evidence"
	"github.com/brunt-dev/brunt/internal/store"
)

const (
	// maxTrialIndexes is how many are tried, the costliest statements' first.
	maxTrialIndexes = 8
	// dropWithin bounds the dropping of indexes, which waits for the database's open transactions.
	dropWithin = 2 * time.Minute
)

// deniedError says that the user may not create an index. It ends the experiment, since a result without the indexes
// would say that they don't help.
type deniedError struct{ error }

// indexTrials makes the databases have the indexes that a trial needs, and no other of brunt's. Its zero value writes
// nothing.
type indexTrials struct {
	servers []*indexedServer
}

type indexedServer struct {
	source     *database.Source
	writer     database.IndexWriter
	candidates []evidence.Index
	// mayHaveTrials says that an index of brunt's may exist there.
	mayHaveTrials bool
}

func newIndexTrials(sources []*database.Source) (indexTrials, error) {
	var trials indexTrials
	for _, source := range sources {
		if writer := source.Writer(); writer != nil {
			trials.servers = append(trials.servers, &indexedServer{source: source, writer: writer})
		}
	}
	if trials.servers == nil {
		return trials, InputError{errors.New("--try-indexes needs the database: name it with --postgres or --mysql")}
	}
	return trials, nil
}

// dropLeftovers removes what a killed run left, which would otherwise be a part of the baseline. It returns a note for
// each server that had any.
func (t indexTrials) dropLeftovers(ctx context.Context) (notes []string, err error) {
	for _, server := range t.servers {
		leftovers, err := server.source.Connect(ctx)
		if err != nil {
			return nil, fmt.Errorf("can't read %w. No load was sent", err)
		}
		if leftovers == nil {
			continue
		}
		if _, err := server.writer.DropAll(ctx, nil); err != nil {
			return nil, fmt.Errorf("can't drop the indexes that a killed run left in %w", server.source.Describe(err))
		}
		server.source.Close()
		notes = append(notes, fmt.Sprintf("A killed run had left indexes in %s, and brunt ran: %s.",
			server.source, strings.Join(leftovers, "; ")))
	}
	return notes, nil
}

// plan takes the candidates from a diagnosis. It returns a knob with all of them, and the lines that tell the user what
// will be written where.
func (t indexTrials) plan(databases []diagnose.Database) (k knob, lines []string) {
	var all option
	for _, server := range t.servers {
		i := slices.IndexFunc(databases, func(d diagnose.Database) bool { return d.Address == server.source.Address() })
		if i < 0 || len(databases[i].Indexes) == 0 {
			continue
		}
		lines = append(lines, fmt.Sprintf("In the database %q of %s, brunt will create these, under names that begin with %s, and then drop them:",
			server.source.Database(), server.source, database.TrialPrefix))
		for _, index := range databases[i].Indexes {
			if len(all) == maxTrialIndexes {
				break
			}
			server.candidates = append(server.candidates, index)
			lines = append(lines, "  "+index.Create+";")
			// The same index on several servers, as on shards, is one setting.
			if setting := settingOf(index); !slices.Contains(all, setting) {
				all = append(all, setting)
			}
		}
	}
	k = knob{name: "indexes", kinds: []rules.Knob{rules.IndexKnob}, likely: true, separable: true}
	if all != nil {
		k.options = []option{all}
	}
	return k, lines
}

func settingOf(index evidence.Index) store.Setting {
	return store.Setting{Name: index.Name, Value: index.Create, Way: store.ByIndex}
}

// apply creates and drops only what differs, since building an index may take long.
func (t indexTrials) apply(ctx context.Context, settings option) error {
	for _, server := range t.servers {
		err := server.apply(ctx, settings)
		if errors.Is(err, database.ErrDenied) {
			return deniedError{server.source.Describe(err)}
		}
		if err != nil {
			return server.source.Describe(err)
		}
	}
	return nil
}

func (s *indexedServer) apply(ctx context.Context, settings option) error {
	wanted := slices.DeleteFunc(slices.Clone(s.candidates), func(index evidence.Index) bool {
		return !slices.Contains(settings, settingOf(index))
	})
	if len(wanted) == 0 && !s.mayHaveTrials {
		return nil
	}
	var names []string
	for _, index := range wanted {
		names = append(names, database.TrialPrefix+index.Name)
	}
	// The server is asked what it has, because --before-trial may have restored the database.
	existing, err := s.writer.DropAll(ctx, names)
	if err != nil {
		return err
	}
	s.mayHaveTrials = len(wanted) > 0
	for i, index := range wanted {
		if slices.Contains(existing, names[i]) {
			continue
		}
		if err := s.writer.Create(ctx, names[i], index); err != nil {
			return err
		}
	}
	return nil
}

// dropAll also runs after an interruption. It returns a warning for each server in which indexes may remain.
func (t indexTrials) dropAll(ctx context.Context) (warnings []string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), dropWithin)
	defer cancel()
	for _, server := range t.servers {
		if err := server.apply(ctx, nil); err != nil {
			warnings = append(warnings, fmt.Sprintf("indexes whose names begin with %s may remain, and the next run will say how to drop them: %s",
				database.TrialPrefix, server.source.Describe(err)))
		}
	}
	return warnings
}
