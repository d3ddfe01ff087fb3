package api

import (
	"net/http"

	"github.com/gorilla/mux"
)

func (s *Server) login(r *http.Request) (any, error) {
	var in struct{ Email, Password string }
	if err := decode(r, &in); err != nil {
		return nil, err
	}
	token, err := s.Sessions.Login(r.Context(), in.Email, in.Password)
	return map[string]string{"token": token}, err
}

func (s *Server) getQueue(r *http.Request) (any, error) {
	return s.Tickets.Queue(r.Context(), pathID(r, "id"))
}

func (s *Server) listInbox(r *http.Request) (any, error) {
	return s.Tickets.Inbox(r.Context(), pathID(r, "id"))
}

func (s *Server) openTicket(r *http.Request) (any, error) {
	var in struct {
		Customer int64
		Subject  string
	}
	if err := decode(r, &in); err != nil {
		return nil, err
	}
	return s.Tickets.Open(r.Context(), currentAgent(r).ID, pathID(r, "id"), in.Customer, in.Subject)
}

func (s *Server) getTicket(r *http.Request) (any, error) {
	return s.Tickets.Detail(r.Context(), pathID(r, "id"))
}

func (s *Server) reply(r *http.Request) (any, error) {
	var in struct{ Body string }
	if err := decode(r, &in); err != nil {
		return nil, err
	}
	return s.Tickets.Reply(r.Context(), currentAgent(r).ID, pathID(r, "id"), in.Body)
}

func (s *Server) setStatus(r *http.Request) (any, error) {
	var in struct{ Status string }
	if err := decode(r, &in); err != nil {
		return nil, err
	}
	return s.Tickets.SetStatus(r.Context(), pathID(r, "id"), in.Status)
}

func (s *Server) view(r *http.Request) (any, error) {
	return s.Presence.View(r.Context(), pathID(r, "id"), currentAgent(r).Name)
}

func (s *Server) suggest(r *http.Request) (any, error) {
	return s.Knowledge.Suggest(r.Context(), pathID(r, "id"))
}

func (s *Server) draft(r *http.Request) (any, error) {
	text, err := s.Tickets.Draft(r.Context(), currentAgent(r), pathID(r, "id"), pathID(r, "macro"))
	return map[string]string{"text": text}, err
}

func (s *Server) translate(r *http.Request) (any, error) {
	return s.Translator.Latest(r.Context(), pathID(r, "id"), mux.Vars(r)["language"])
}

func (s *Server) getAccount(r *http.Request) (any, error) {
	return s.Customers.Account(r.Context(), pathID(r, "id"))
}

func (s *Server) listHistory(r *http.Request) (any, error) {
	return s.Customers.History(r.Context(), pathID(r, "id"))
}

func (s *Server) getArticle(r *http.Request) (any, error) {
	return s.Knowledge.Article(r.Context(), pathID(r, "id"))
}

func (s *Server) download(w http.ResponseWriter, r *http.Request) {
	content, err := s.Attachments.Get(r.Context(), pathID(r, "id"))
	if err != nil {
		s.fail(w, r, err)
		return
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	_, _ = w.Write(content) // This fails only if the client has gone.
}
