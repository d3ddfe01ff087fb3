package scoring

import (
	"bytes"
	"fmt"
	"net/http"

	"github.com/brunt-dev/brunt/examples/internal/service"
)

// Handler serves POST /score and GET /healthz. It has no data and no authentication.
func Handler() http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "ok") })
	mux.HandleFunc("POST /score", func(w http.ResponseWriter, r *http.Request) {
		var request Request
		encoding := JSON
		if r.Header.Get("Content-Type") == Binary.contentType {
			encoding = Binary
		}
		body, err := service.ReadBody(w, r, service.MaxBody)
		if err != nil || encoding.readRequest(body, &request) != nil || len(request.Candidates) > MaxCandidates {
			http.Error(w, fmt.Sprintf("the body is a seeker and up to %d candidates", MaxCandidates),
				http.StatusBadRequest)
			return
		}
		scores := make([]int64, len(request.Candidates))
		for i, c := range request.Candidates {
			scores[i] = Score(request.Seeker, c)
		}
		var response bytes.Buffer
		encoding.writeScores(&response, scores)
		w.Header().Set("Content-Type", encoding.contentType)
		w.Write(response.Bytes())
	})
	return mux
}
