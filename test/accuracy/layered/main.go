// Layered measures how often brunt's diagnosis is right on the applications in test/accuracy/apps, which have layers,
// many routes, a database and faults that switches turn on. Run it from the repository's root. Arguments pick
// applications, or single cases as APP/CASE.
//
// By default it runs brunt find on each case and scores the first finding. With -prove it measures each fault against
// its repair instead, and writes the application's proofs.json.
package main

import (
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"path/filepath"
)

var (
	brunt    = flag.String("brunt", "bin/brunt", "the binary to run")
	prove    = flag.Bool("prove", false, "measure each fault against its repair, and write proofs.json")
	store    = flag.String("store", "", "keep the runs in this folder")
	replay   = flag.Bool("replay", false, "send no load, and diagnose the runs in -store again")
	defaults = flag.Bool("defaults", false, "search with no starting rate and the usual hold, to time find as users run it")
	record   = flag.Bool("record", false, "keep each observation as a test case of internal/diagnose")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	if err := run(flag.Args()); err != nil {
		log.Fatal("layered: ", err)
	}
}

func run(only []string) error {
	apps, err := loadApps(only)
	if err != nil {
		return err
	}
	scratch, err := os.MkdirTemp("", "brunt-layered-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	if *store == "" {
		*store = filepath.Join(scratch, "runs")
	}
	var problems []error
	for _, app := range apps {
		rig := &rig{app: app, scratch: scratch}
		if *prove {
			err = proveApp(rig)
		} else {
			err = scoreApp(rig)
		}
		rig.close()
		if err != nil {
			problems = append(problems, fmt.Errorf("%s: %w", app.name, err))
		}
	}
	return errors.Join(problems...)
}
