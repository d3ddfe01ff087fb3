// Pallets plans which bay of a trailer each carton goes in.
package main

import (
	"encoding/json"
	"log"
	"log/slog"
	"net/http"
	"os"
	"slices"
	"strconv"
	"time"
)

type carton struct{ id, kg int }

type plan struct {
	Trailer int   `json:"trailer"`
	BayKg   []int `json:"bay_kg"`
}

type planner struct {
	log  *slog.Logger
	bays int
}

func booked(trailer int) []carton {
	cartons := make([]carton, 220)
	for i := range cartons {
		cartons[i] = carton{trailer*1000 + i, 4 + (trailer*17+i*29)%60}
	}
	return cartons
}

// arrange puts each carton, heaviest first, in the lightest bay.
func (p *planner) arrange(trailer int) plan {
	cartons := booked(trailer)
	slices.SortFunc(cartons, func(a, b carton) int { return b.kg - a.kg })
	load := make([]int, p.bays)
	for _, c := range cartons {
		bay := slices.Index(load, slices.Min(load))
		load[bay] += c.kg
		p.log.Info("placed", "carton", c.id, "bay", bay) // want
	}
	return plan{trailer, load}
}

func (p *planner) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	trailer, err := strconv.Atoi(r.PathValue("id"))
	if err != nil || trailer < 0 || trailer > 9999 {
		http.Error(w, "unknown trailer", http.StatusNotFound)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	json.NewEncoder(w).Encode(p.arrange(trailer))
}

// trim empties f whenever it outgrows limit.
func trim(f *os.File, limit int64) {
	for range time.Tick(time.Second) {
		if info, err := f.Stat(); err == nil && info.Size() > limit {
			if err := f.Truncate(0); err != nil {
				log.Print(err)
			}
		}
	}
}

func main() {
	name := os.TempDir() + "/pallets.log"
	out, err := os.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		log.Fatal(err)
	}
	go trim(out, 32<<20)
	http.Handle("GET /trailers/{id}/plan", &planner{log: slog.New(slog.NewTextHandler(out, nil)), bays: 6})
	log.Fatal(http.ListenAndServe(os.Args[1], nil))
}
