package hooks

import (
	"bytes"
	"go/ast"
	"go/parser"
	"go/token"
	"io"
	"runtime/trace"
	"strings"
	"testing"

	exptrace "golang.org/x/exp/trace"

	"github.com/brunt-dev/brunt/internal/target/hooks/brunthook"
)

const gin = `package main
import "app/articles"
const version = "/api"
func main() {
	r := gin.Default()
	v1 := r.Group(version)
	articles.Register(v1.Group("/articles"))
	profiles := v1.Group("profiles").Use(auth)
	{
		profiles.GET("/:username", show)
		profiles.POST(":username/follow", follow)
	}
	v1.GET("/tags/popular", tags)
	r.GET("/static/*filepath", files)
	r.Any("/*all", fallback)
}
---
package articles
func Register(router *gin.RouterGroup) {
	router.GET("", list)
	router.GET("/feed", feed)
	router.DELETE("/:slug", remove)
	router.GET("/:slug", show)
	router.DELETE("/:slug/comments/:comment", remove)
}`

const echo = `package main
func newServer() *server {
	s := &server{echo: echo.New()}
	s.api = s.echo.Group("/v1", auth)
	s.orders.mount(s.api.Group("/orders"))
	s.api.Add(http.MethodPut, "/carts/:cart", put)
	return s
}
func (h *handler) mount(g *echo.Group) { g.GET("/:order/items/:item", h.item) }`

const chi = `package main
func main() {
	r := chi.NewRouter()
	r.Route("/teams", func(r chi.Router) {
		r.Route("/{team:[a-z]{2,9}}", func(r chi.Router) {
			r.Get("/", show)
			r.Group(func(r chi.Router) { r.With(auth).Get("/members/{member}", show) })
		})
	})
	r.Route("/books", h.books)
	r.Mount("/admin", adminRouter())
}
func (h *handler) books(r chi.Router) { r.Get("/{isbn}", h.show) }
func adminRouter() http.Handler {
	r := chi.NewRouter()
	r.Get("/{account}", show)
	return r
}`

const gorilla = `package main
func main() {
	r := mux.NewRouter()
	v1 := r.PathPrefix("/v1").Subrouter()
	v1.HandleFunc("/feeds/{feedID:[0-9]+}/icon", icon).Methods("GET")
	v1.Path("/users/{user}").HandlerFunc(show)
	v1.HandleFunc("/icons/{name}.png", icon)
}`

const serveMux = `package main
var table = []route{{"GET /reports/{year}/total", total}}
const procedure = "/shop.v1.OrderService/GetOrder"
func main() {
	api := http.NewServeMux()
	api.HandleFunc("GET /orders/{order}", show)
	api.HandleFunc("/orders/{$}", list)
	mux.Handle("/api/", http.StripPrefix("/api", logged(api)))
	mux.HandleFunc("/users/", user)
	mux.HandleFunc("/admin", admin)
}`

const client = `package main
func call() {
	get(fmt.Sprintf("%s/rates/%s/history?from=%s", base, currency, day))
	get(base + "/stock/" + sku)
	get(url.JoinPath(base, "carriers", name, "quote"))
	get("https://hooks.example.com/services/T0123456/aBcDeFgHiJkL/42")
}`

func TestRoutesHaveTheirRealNames(t *testing.T) {
	for name, c := range map[string]struct {
		source string
		routes []string // "REQUEST ROUTE"; a request with no method is outbound
	}{
		"Gin": {gin, []string{
			"GET /api/articles/ /api/articles",
			"GET /api/articles/feed /api/articles/feed",
			"DELETE /api/articles/feed /api/articles/{slug}",
			"GET /api/articles/popular /api/articles/{slug}",
			"DELETE /api/articles/a/comments/7 /api/articles/{slug}/comments/{comment}",
			"GET /api/profiles/feed /api/profiles/{username}",
			"POST /api/profiles/ann/follow /api/profiles/{username}/follow",
			"GET /static/api/tags /static/{filepath...}",
			"GET /wp-admin/x /{id}/{id}",
			"GET / /",
		}},
		"Echo": {echo, []string{
			"GET /v1/orders/1/items/2 /v1/orders/{order}/items/{item}",
			"PUT /v1/carts/orders /v1/carts/{cart}",
		}},
		"chi": {chi, []string{
			"GET /teams/admin /teams/{team}",
			"GET /teams/red/members/ann /teams/{team}/members/{member}",
			"GET /books/1 /books/{isbn}",
			"GET /admin/books /admin/{account}",
		}},
		"gorilla": {gorilla, []string{
			"GET /v1/feeds/1/icon /v1/feeds/{feedID}/icon",
			"GET /v1/users/v1 /v1/users/{user}",
			"GET /v1/icons/a.png /v1/icons/{name}",
			"GET /base/v1/users/ann /{id}/v1/users/{user}",
		}},
		"ServeMux": {serveMux, []string{
			"GET /api/orders/admin /api/orders/{order}",
			"GET /api/orders/ /api/orders",
			"GET /users/admin /users/{id}",
			"GET /reports/2020/total /reports/{year}/total",
			"POST /shop.v1.OrderService/GetOrder /shop.v1.OrderService/GetOrder",
		}},
		"outbound": {client, []string{
			"/rates/stock/history /rates/{id}/history",
			"/tenant7/stock/rates /{id}/stock/{id}",
			"/carriers/dhl/quote /carriers/{id}/quote",
			"/services/T0123456/aBcDeFgHiJkL/42 /services/{id}/{id}/{id}",
		}},
	} {
		t.Run(name, func(t *testing.T) {
			var files []*ast.File
			positions := token.NewFileSet()
			for text := range strings.SplitSeq(c.source, "---") {
				file, err := parser.ParseFile(positions, "", text, parser.SkipObjectResolution)
				if err != nil {
					t.Fatal(err)
				}
				files = append(files, file)
			}
			brunthook.SetPatterns(patternsIn(files))
			for _, route := range c.routes {
				words := strings.Fields(route)
				got := logged(t, func() {
					if len(words) == 2 {
						brunthook.BeginRoundTrip("GET", "http", "host", words[0])
					} else {
						brunthook.BeginRequest(words[0], words[1])
					}
				})
				if !strings.HasSuffix(got, " "+words[len(words)-1]) {
					t.Errorf("%s: got %q", route, got)
				}
			}
		})
	}
}

// logged returns the message of the one event that work writes.
func logged(t *testing.T, work func()) string {
	var recorded bytes.Buffer
	if err := trace.Start(&recorded); err != nil {
		t.Skip(err)
	}
	work()
	trace.Stop()
	reader, err := exptrace.NewReader(&recorded)
	for err == nil {
		var event exptrace.Event
		event, err = reader.ReadEvent()
		if err == nil && event.Kind() == exptrace.EventLog {
			return event.Log().Message
		}
	}
	if err != io.EOF {
		t.Fatal(err)
	}
	return ""
}

func TestATokenInARouteIsNotLogged(t *testing.T) {
	const source = `package p; func f() { http.HandleFunc("POST /hook/123456:AAHdqTcvCH1vGWJx", nil); x := 1, 2 }`
	file, err := parser.ParseFile(token.NewFileSet(), "", source, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	brunthook.SetPatterns(patternsIn([]*ast.File{file}))
	for _, path := range []string{"/hook/123456:AAHdqTcvCH1vGWJx", "/hook/opensesame"} {
		var request *brunthook.Request
		began := logged(t, func() { request = brunthook.BeginRequest("POST", path) })
		request.Matched("POST "+path, path)
		ended := logged(t, func() { request.End(func() int { return 200 }) })
		if began != "POST /hook/{id}" || ended != "200\tPOST /hook/{id}" {
			t.Errorf("%s is logged as %q and %q", path, began, ended)
		}
	}
}

func FuzzPatterns(f *testing.F) {
	for _, source := range []string{echo, chi, gorilla, serveMux, client, "package p; const a, b = b + b, a + a"} {
		f.Add(source, "/v1/orders/1/items")
	}
	f.Fuzz(func(t *testing.T, source, path string) {
		file, err := parser.ParseFile(token.NewFileSet(), "", source, parser.SkipObjectResolution)
		if err != nil {
			return
		}
		brunthook.SetPatterns(patternsIn([]*ast.File{file}))
		brunthook.BeginRoundTrip("GET", "http", "host", path)
		if request := brunthook.BeginRequest("GET", path); request != nil {
			request.Matched("GET /{a}", path[len(path)/2:])
		}
	})
}
