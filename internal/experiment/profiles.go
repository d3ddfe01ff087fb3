package experiment

import (
	"context"

	"github.com/brunt-dev/brunt/internal/diagnose"
)

// Profiles reads those of the first process of the stored run in dir, under its
// heaviest load. They are empty if it has none.
func Profiles(ctx context.Context, dir string) (diagnose.Profiles, error) {
	return profilesOf(ctx, dir, loadedStep)
}

// ProfilesOfA is Profiles for side A of a run of ab.
func ProfilesOfA(ctx context.Context, dir string) (diagnose.Profiles, error) {
	return profilesOf(ctx, dir, sideAStep)
}

func profilesOf(ctx context.Context, dir, step string) (diagnose.Profiles, error) {
	all, err := savedRecordings(dir, step)
	if len(all) == 0 {
		return diagnose.Profiles{}, err
	}
	o, _ := all[0].Observation(ctx) // the run has its warnings
	return diagnose.ProfilesOf(o), nil
}
