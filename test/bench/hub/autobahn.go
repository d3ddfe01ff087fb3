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
	for _, name := range []string{hubWithDeflate, hubPortable} {
		cases, err := runAutobahn(name)
		if err != nil {
			return err
		}
		ok := outcome{"OK", "OK"}
		informational := outcome{"INFORMATIONAL", "INFORMATIONAL"}
		outcomes := map[outcome]int{}
		var others []string
		for id, got := range cases {
			outcomes[got]++
			if got != ok && got != informational {
				others = append(others, fmt.Sprint(id, " ", got))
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

func runAutobahn(name string) (map[string]outcome, error) {
	server, err := startServer(name, "ws", "")
	if err != nil {
		return nil, err
	}
	defer server.stop()
	reports := filepath.Join(scratch, name)
	// The exit status is ignored because the index says which cases failed.
	output, _ := exec.Command("kosoku", "-p", "2", "-o", reports, server.address).CombinedOutput()
	index, err := os.ReadFile(filepath.Join(reports, "index.json"))
	if err != nil {
		return nil, fmt.Errorf("%w\n%s", err, output)
	}
	var byServer map[string]map[string]outcome
	err = json.Unmarshal(index, &byServer)
	return byServer[server.address], err
}
