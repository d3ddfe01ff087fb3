// Fares quotes the cheapest rail departures on a route.
package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"log"
	"net/http"
	"os"
	"slices"
	"strconv"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
)

type departure struct {
	train  string
	leaves string
	cents  int
}

type offer struct {
	Train  string `json:"train"`
	Leaves string `json:"leaves"`
	Class  string `json:"class"`
	Cents  int    `json:"cents"`
}

type class struct {
	name    string
	percent int
}

var classes = []class{{"saver", 70}, {"standard", 100}, {"flexible", 135}, {"first", 190}}

type timetable map[string][]*departure

func newTimetable() timetable {
	t := timetable{}
	for r := range 2500 {
		route := fmt.Sprintf("R%04d", r)
		for d := range 36 {
			t[route] = append(t[route], &departure{
				train:  fmt.Sprintf("IC%d", 1000+r*36+d),
				leaves: fmt.Sprintf("%02d:%02d", 5+d/2, d%2*30),
				cents:  1900 + (r*131+d*977)%6000,
			})
		}
	}
	return t
}

func (t timetable) quote(w http.ResponseWriter, r *http.Request) {
	departures, ok := t[chi.URLParam(r, "route")]
	if !ok {
		http.NotFound(w, r)
		return
	}
	seats, err := strconv.Atoi(r.URL.Query().Get("seats"))
	if err != nil || seats < 1 || seats > 9 {
		http.Error(w, "seats must be 1 to 9", http.StatusBadRequest)
		return
	}
	var offers []offer
	for _, d := range departures {
		for _, c := range classes {
			offers = append(offers, offer{d.train, d.leaves, c.name, d.cents * c.percent * seats / 100})
		}
	}
	slices.SortFunc(offers, func(a, b offer) int { return cmp.Compare(a.Cents, b.Cents) })
	w.Header().Set("Content-Type", "application/json")
	json.NewEncoder(w).Encode(offers[:8])
}

func main() {
	r := chi.NewRouter()
	r.Use(middleware.RequestID, middleware.Recoverer, middleware.NoCache)
	r.Get("/fares/{route}", newTimetable().quote)
	log.Fatal(http.ListenAndServe(os.Args[1], r))
}
