//go:build ignore

// This program writes triples.txt from the words in the comments of Go's standard library.
package main

import (
	"bytes"
	"fmt"
	"io/fs"
	"log"
	"math"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
)

// symbols are the letters, and a dot for the edge of a word.
const symbols = "abcdefghijklmnopqrstuvwxyz."

func main() {
	words, err := countWords()
	if err != nil {
		log.Fatal(err)
	}
	// Each word is weighted by the square root of its frequency, so that the commonest don't drown the rest.
	weights := map[string]float64{}
	for word, count := range words {
		padded := ".." + word + "."
		for end := 3; end <= len(padded); end++ {
			for length := 1; length <= 3; length++ {
				weights[padded[end-length:end]] += math.Sqrt(float64(count))
			}
		}
	}
	var table bytes.Buffer
	for _, first := range symbols {
		for _, second := range symbols {
			context := string(first) + string(second)
			table.WriteString(context + " ")
			for _, next := range symbols {
				bits := -math.Log2(probability(weights, context, next))
				fmt.Fprintf(&table, "%x", min(int(math.Round(bits)), 15))
			}
			table.WriteString("\n")
		}
	}
	if err := os.WriteFile("triples.txt", table.Bytes(), 0o644); err != nil {
		log.Fatal(err)
	}
}

// probability returns how often next follows context. A rare context is blended with a shorter one.
func probability(weights map[string]float64, context string, next rune) float64 {
	const priorWeight = 60
	prior := 1 / float64(len(symbols))
	if context != "" {
		prior = probability(weights, context[1:], next)
	}
	total := 0.0
	for _, symbol := range symbols {
		total += weights[context+string(symbol)]
	}
	return (weights[context+string(next)] + priorWeight*prior) / (total + priorWeight)
}

func countWords() (map[string]int, error) {
	root, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return nil, err
	}
	comment := regexp.MustCompile(`// .*`)
	word := regexp.MustCompile(`[A-Z]?[a-z]{2,}`)
	counts := map[string]int{}
	source := filepath.Join(strings.TrimSpace(string(root)), "src") + "/"
	err = filepath.WalkDir(source, func(path string, _ fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".go" || strings.Contains(path, "test") {
			return err
		}
		text, err := os.ReadFile(path)
		for _, line := range comment.FindAllString(string(text), -1) {
			for _, found := range word.FindAllString(line, -1) {
				counts[strings.ToLower(found)]++
			}
		}
		return err
	})
	return counts, err
}
