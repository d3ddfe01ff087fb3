// Clinic runs brunt find on every patient, and checks that the first finding is
// the known cause at the marked line. Run it from the repository's root.
package main

import (
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/brunt-dev/brunt/internal/demo"
	"github.com/brunt-dev/brunt/internal/store"
)

const patientsDir = "clinic/patients"

var (
	brunt  = flag.String("brunt", "bin/brunt", "the binary to examine with")
	record = flag.Bool("record", false, "keep each observation as a test case of internal/diagnose")
)

func main() {
	log.SetFlags(0)
	flag.Parse()
	if err := examineAll(flag.Args()); err != nil {
		log.Fatal("clinic: ", err)
	}
}

func examineAll(only []string) error {
	scratch, err := os.MkdirTemp("", "brunt-clinic-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)
	patients := filepath.Join(scratch, "patients")
	if output, err := exec.Command("go", "build", "-trimpath", "-o", patients, "./"+patientsDir).CombinedOutput(); err != nil {
		return fmt.Errorf("%w\n%s", err, output)
	}
	list, err := exec.Command(patients).Output()
	if err != nil {
		return err
	}
	var right, examined int
	for line := range strings.Lines(string(list)) {
		name, finding, _ := strings.Cut(strings.TrimSpace(line), " ")
		if len(only) > 0 && !slices.Contains(only, name) {
			continue
		}
		want := strings.TrimSpace(finding + " " + markedLine(name))
		run, err := examine(patients, name, scratch, finding == "" || strings.HasSuffix(finding, "-leak"))
		if err == nil && *record {
			err = keep(name, want, filepath.Join(scratch, run.ID), run)
		}
		if err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
		if examined++; report(name, want, run) {
			right++
		}
	}
	fmt.Printf("%d of %d right\n", right, examined)
	if right < examined || examined == 0 {
		return errors.New("not every patient was diagnosed rightly")
	}
	return nil
}

// examine keeps a gentle patient at 1,000 requests a second: a healthy one has
// room to spare there, and a leaking one won't exhaust the machine.
func examine(patients, name, runs string, gentle bool) (*store.Run, error) {
	command := exec.Command(patients, name)
	address, stop, err := demo.Start(command)
	if err != nil {
		return nil, err
	}
	defer stop()
	arguments := []string{"find", "http://" + address + "/work", "--slo", "p99<100ms,errors<1%", "--json", "--store", runs}
	if runtime.GOOS == "linux" {
		arguments = append(arguments, "--pid", strconv.Itoa(command.Process.Pid))
	}
	if gentle {
		arguments = append(arguments, "--max-rate", "1000")
	}
	output, exit := exec.Command(*brunt, arguments...).Output()
	run := new(store.Run)
	if err := json.Unmarshal(output, run); err != nil {
		return nil, errors.Join(exit, err)
	}
	return run, nil
}

func report(name, want string, run *store.Run) (right bool) {
	got, said := "", strings.Join(run.Notes, " ")
	if len(run.Findings) > 0 {
		f := run.Findings[0]
		if got, said = f.ID, f.Summary; f.File != "" {
			got += " " + f.Site.String()
		}
	}
	verdict := "right"
	if got != want {
		verdict = fmt.Sprintf("WRONG (want %q)", want)
	}
	fmt.Printf("%-14s %6.0f req/s  %s  %s\n    %s\n", name, run.Capacity.Rate, verdict, got, said)
	return got == want
}

// markedLine is "file.go:12" for the line whose comment says that name ails there.
func markedLine(name string) string {
	files, _ := filepath.Glob(patientsDir + "/*.go")
	for _, file := range files {
		source, _ := os.ReadFile(file)
		for i, line := range strings.Split(string(source), "\n") {
			if _, comment, _ := strings.Cut(line, "// "); slices.Contains(strings.Split(comment, ", "), "ails "+name) {
				return fmt.Sprintf("%s:%d", filepath.Base(file), i+1)
			}
		}
	}
	return ""
}
