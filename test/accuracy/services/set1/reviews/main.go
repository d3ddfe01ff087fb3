// Reviews screens product reviews and keeps each product's rating.
package main

import (
	"encoding/json"
	"log"
	"net/http"
	"os"
	"regexp"
	"sync"

	"github.com/go-chi/chi/v5"
	"github.com/go-chi/chi/v5/middleware"
)

type review struct {
	Stars int    `json:"stars"`
	Title string `json:"title"`
	Text  string `json:"text"`
}

type rating struct {
	Count int `json:"count"`
	Stars int `json:"stars"`
}

type rule struct{ name, pattern string }

var policy = []rule{
	{"email", `(?i)[a-z0-9._%+-]{1,64}@[a-z0-9-]{1,63}\.[a-z]{2,24}`},
	{"link", `(?i)https?://[\w.-]{3,128}(/\S*)?`},
	{"phone", `\+?\d{1,3}[ .-]?\(?\d{2,4}\)?[ .-]?\d{3,4}[ .-]?\d{4}`},
	{"card", `(?:\d[ -]?){13,19}`},
	{"iban", `[A-Z]{2}\d{2}[A-Z0-9]{11,30}`},
	{"handle", `(?i)@[\p{L}\p{N}_]{3,30}`},
	{"promotion", `(?i)(coupon|voucher|promo) code:? [\p{L}\d]{4,16}`},
}

func (r rule) brokenBy(s string) bool {
	re := regexp.MustCompile(r.pattern) // want
	return re.MatchString(s)
}

func screen(fields ...string) (name string, ok bool) {
	for _, field := range fields {
		for _, r := range policy {
			if r.brokenBy(field) {
				return r.name, false
			}
		}
	}
	return "", true
}

type api struct {
	mu      sync.Mutex
	ratings map[string]rating
}

func (a *api) count(product string, stars int) rating {
	a.mu.Lock()
	defer a.mu.Unlock()
	r := a.ratings[product]
	r.Count++
	r.Stars += stars
	a.ratings[product] = r
	return r
}

func (a *api) submit(w http.ResponseWriter, r *http.Request) {
	var in review
	if err := json.NewDecoder(r.Body).Decode(&in); err != nil || in.Stars < 1 || in.Stars > 5 {
		http.Error(w, "bad review", http.StatusBadRequest)
		return
	}
	if name, ok := screen(in.Title, in.Text); !ok {
		http.Error(w, "not allowed: "+name, http.StatusUnprocessableEntity)
		return
	}
	json.NewEncoder(w).Encode(a.count(chi.URLParam(r, "id"), in.Stars))
}

func main() {
	a := &api{ratings: map[string]rating{}}
	r := chi.NewRouter()
	r.Use(middleware.RequestID, middleware.Recoverer, middleware.RequestSize(16<<10))
	r.Use(middleware.SetHeader("Content-Type", "application/json"))
	r.Post("/products/{id:[0-9]+}/reviews", a.submit)
	log.Fatal(http.ListenAndServe(os.Args[1], r))
}
