//go:build linux

package main

import (
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
)

const autobahnCases = 517

// autobahn runs every case of the Autobahn test suite, on each path.
func autobahn() error {
	if _, err := exec.LookPath("kosoku"); err != nil {
		return errors.New("it needs kosoku on the PATH: pip install kosoku")
	}
	fmt.Print("| Server | Cases | OK | Informational | Any other outcome |\n|---|--:|--:|--:|---|\n")
	for _, name := range []string{conformer, portable} {
		cases, err := playAutobahn(name)
		if err != nil {
			return err
		}
		outcomes, others := map[outcome]int{}, []string{}
		ok, informational := outcome{"OK", "OK"}, outcome{"INFORMATIONAL", "INFORMATIONAL"}
		for id, o := range cases {
			outcomes[o]++
			if o != ok && o != informational {
				others = append(others, fmt.Sprint(id, " ", o))
			}
		}
		fmt.Printf("| %s | %d | %d | %d | %v |\n", name, len(cases), outcomes[ok], outcomes[informational], others)
		if len(others) > 0 || len(cases) < autobahnCases {
			return errors.New("not all passed")
		}
	}
	return nil
}

type outcome struct{ Behavior, BehaviorClose string }

func playAutobahn(name string) (map[string]outcome, error) {
	s, err := start(name, "ws", "")
	if err != nil {
		return nil, err
	}
	defer s.stop()
	reports := filepath.Join(scratch, name)
	output, _ := exec.Command("kosoku", "-p", "2", "-o", reports, s.address).CombinedOutput() // the index says what failed
	index, err := os.ReadFile(filepath.Join(reports, "index.json"))
	if err != nil {
		return nil, fmt.Errorf("%w\n%s", err, output)
	}
	var byServer map[string]map[string]outcome
	err = json.Unmarshal(index, &byServer)
	return byServer[s.address], err
}
