// Admissions registers patients arriving on a ward.
package main

import (
	"crypto/sha256"
	"encoding/hex"
	"log"
	"maps"
	"net/http"
	"os"
	"regexp"
	"sync"

	"github.com/gin-gonic/gin"
)

type form struct {
	Family string `json:"family"`
	Given  string `json:"given"`
	Record string `json:"record"`
	Ward   string `json:"ward"`
	Email  string `json:"email"`
	Reason string `json:"reason"`
}

type rule[T any] struct {
	field, shape string
	value        func(*T) string
}

func (r rule[T]) holds(v *T) bool {
	ok, err := regexp.MatchString("^(?:"+r.shape+")$", r.value(v)) // want
	return ok && err == nil
}

var rules = []rule[form]{
	{"family", `\p{L}[\p{L}\p{M}' -]*`, func(f *form) string { return f.Family }},
	{"given", `\p{L}[\p{L}\p{M}' -]*`, func(f *form) string { return f.Given }},
	{"record", `[A-Z]{2}-\d{7}`, func(f *form) string { return f.Record }},
	{"ward", `\d{1,2}[A-F]`, func(f *form) string { return f.Ward }},
	{"email", `(?i)[\w.+-]{1,64}@[a-z\d-]{1,63}(\.[a-z]{2,24}){1,3}`, func(f *form) string { return f.Email }},
	{"reason", `[\p{L}\p{N}\p{P} ]{3,80}`, func(f *form) string { return f.Reason }},
}

type desk struct {
	mu     sync.Mutex
	byWard map[string]int
}

func (d *desk) admit(c *gin.Context) {
	var f form
	if err := c.ShouldBindJSON(&f); err != nil {
		c.String(http.StatusBadRequest, "unreadable form")
		return
	}
	var wrong []string
	for _, r := range rules {
		if !r.holds(&f) {
			wrong = append(wrong, r.field)
		}
	}
	if wrong != nil {
		c.JSON(http.StatusUnprocessableEntity, wrong)
		return
	}
	d.mu.Lock()
	d.byWard[f.Ward]++
	d.mu.Unlock()
	band := sha256.Sum256([]byte(f.Record + f.Ward))
	c.JSON(http.StatusOK, gin.H{"wristband": hex.EncodeToString(band[:6]), "ward": f.Ward})
}

func (d *desk) census(c *gin.Context) {
	d.mu.Lock()
	counts := maps.Clone(d.byWard)
	d.mu.Unlock()
	c.JSON(http.StatusOK, counts)
}

func main() {
	gin.SetMode(gin.ReleaseMode)
	d := &desk{byWard: map[string]int{}}
	r := gin.New()
	r.Use(gin.Recovery())
	r.POST("/admissions", d.admit)
	r.GET("/census", d.census)
	log.Fatal(r.Run(os.Args[1]))
}
