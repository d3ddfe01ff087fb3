package main

import (
	"crypto/pbkdf2"
	"crypto/sha256"
	"encoding/json"
	"encoding/xml"
	"fmt"
	"net/http"
	"runtime/debug"
	"strconv"
	"strings"
)

var cpuServices = map[string]service{
	"catalog":  {"serialization", catalog},
	"feed":     {"serialization", feed},
	"login":    {"cpu-hotspot", func() http.HandlerFunc { return login }},
	"spelling": {"cpu-hotspot", spelling},
	"export":   {"alloc-churn", func() http.HandlerFunc { return export }},
	"tree":     {"alloc-churn", func() http.HandlerFunc { return tree }},
	"frugal":   {"gc-too-frequent", frugal},
}

type product struct {
	ID    int
	Name  string
	Price float64
	Tags  []string
}

func products(n int) []product {
	all := make([]product, n)
	for i := range all {
		all[i] = product{i, "product " + strconv.Itoa(i), float64(i) / 7, []string{"new", "sale"}}
	}
	return all
}

func catalog() http.HandlerFunc {
	all := products(2000)
	return func(w http.ResponseWriter, _ *http.Request) {
		json.NewEncoder(w).Encode(all) // want catalog
	}
}

// feed decodes, which also allocates heavily: the collector is only the symptom.
func feed() http.HandlerFunc {
	type document struct{ Item []product }
	stored, _ := xml.Marshal(document{products(100)})
	return func(w http.ResponseWriter, _ *http.Request) {
		var parsed document
		xml.Unmarshal(stored, &parsed) // want feed
		fmt.Fprint(w, len(parsed.Item))
	}
}

func login(w http.ResponseWriter, r *http.Request) {
	key, _ := pbkdf2.Key(sha256.New, r.UserAgent(), []byte("salt"), 8000, 32) // want login
	fmt.Fprintf(w, "%x", key)
}

func spelling() http.HandlerFunc {
	dictionary := products(4000)
	return func(w http.ResponseWriter, _ *http.Request) {
		best := 99
		for _, entry := range dictionary {
			best = min(best, editDistance("prodcut 1234 in blue", entry.Name))
		}
		fmt.Fprint(w, best)
	}
}

func editDistance(a, b string) int {
	var row [32]int
	for j := range row {
		row[j] = j
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			diagonal, row[j+1] = row[j+1], min(row[j]+1, row[j+1]+1, diagonal+min(int(a[i]^b[j]), 1)) // want spelling
		}
	}
	return row[len(b)]
}

func export(w http.ResponseWriter, _ *http.Request) {
	csv := ""
	for i := range 400 {
		csv += "row," + strconv.Itoa(i) + ",pending,2026-01-01\n" // want export
	}
	fmt.Fprint(w, strings.Count(csv, "\n"))
}

type node struct {
	left, right *node
	depth       int
}

func grow(depth int) *node {
	if depth == 0 {
		return nil
	}
	return &node{grow(depth - 1), grow(depth - 1), depth} // want tree
}

func tree(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, grow(14).depth) }

// frugal was given a low GOGC to save memory.
func frugal() http.HandlerFunc {
	debug.SetGCPercent(5)
	index := grow(17)
	return func(w http.ResponseWriter, _ *http.Request) {
		fmt.Fprint(w, len(products(200)), index.depth)
	}
}
