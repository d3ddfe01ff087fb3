// Captions serves the subtitle tracks of a catalogue as WebVTT.
package main

import (
	"fmt"
	"hash/crc32"
	"log"
	"net/http"
	"os"
	"strconv"
	"strings"
	"time"
)

const (
	episodes = 3000
	cues     = 360
)

// A track holds its cues back to back; ends marks where each one stops.
type track struct {
	text string
	ends []int32
}

func stamp(seconds int) string {
	return fmt.Sprintf("00:%02d:%02d.000", seconds/60, seconds%60)
}

func load() []track {
	var timings []string
	for i := range cues {
		timings = append(timings, stamp(i*4)+" --> "+stamp(i*4+3)+"\n")
	}
	tracks := make([]track, episodes)
	for e := range tracks {
		var text strings.Builder
		text.Grow(cues * 90)
		for _, timing := range timings {
			text.WriteString(timing)
			text.WriteString("The tide turns, and the boats come home in episode ")
			text.WriteString(strconv.Itoa(e))
			tracks[e].ends = append(tracks[e].ends, int32(text.Len()))
		}
		tracks[e].text = text.String()
	}
	return tracks
}

func (t track) vtt() []byte {
	doc, from := "WEBVTT\n\n", int32(0)
	for _, to := range t.ends {
		doc += t.text[from:to] + "\n\n" // want
		from = to
	}
	return []byte(doc)
}

func crossOrigin(next http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Access-Control-Allow-Origin", "*")
		next.ServeHTTP(w, r)
	})
}

func main() {
	tracks := load()
	mux := http.NewServeMux()
	mux.HandleFunc("GET /episodes/{id}/captions.vtt", func(w http.ResponseWriter, r *http.Request) {
		id, err := strconv.Atoi(r.PathValue("id"))
		if err != nil || id < 0 || id >= len(tracks) {
			http.NotFound(w, r)
			return
		}
		body := tracks[id].vtt()
		w.Header().Set("Content-Type", "text/vtt")
		w.Header().Set("ETag", fmt.Sprintf(`"%08x"`, crc32.ChecksumIEEE(body)))
		w.Write(body)
	})
	srv := &http.Server{Addr: os.Args[1], Handler: crossOrigin(mux), ReadHeaderTimeout: 5 * time.Second}
	log.Fatal(srv.ListenAndServe())
}
