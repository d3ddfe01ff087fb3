package api

import (
	"net/http"
	"slices"

	"github.com/labstack/echo/v4"
	"golang.org/x/sync/errgroup"

	"accuracy.example/tracker/internal/db"
	"accuracy.example/tracker/internal/middleware"
	"accuracy.example/tracker/internal/service"
)

type textRequest struct {
	Text string `json:"text"`
}

func (s *Server) login(c echo.Context) error {
	var request struct {
		Login string `json:"login"`
		Key   string `json:"key"`
	}
	if err := c.Bind(&request); err != nil {
		return err
	}
	token, err := s.Sessions.Login(c.Request().Context(), request.Login, request.Key)
	return respond(c, echo.Map{"token": token}, err)
}

func (s *Server) getProject(c echo.Context, id int64) error {
	project, err := s.Projects.Get(c.Request().Context(), id)
	if err != nil {
		return err
	}
	counts, err := s.Projects.StateCounts(c.Request().Context(), id)
	return respond(c, echo.Map{"project": project, "states": counts}, err)
}

func (s *Server) listIssues(c echo.Context, id int64) error {
	page, err := s.Projects.List(c.Request().Context(), id)
	return respond(c, page, err)
}

func (s *Server) getBoard(c echo.Context, id int64) error {
	board, err := s.Projects.Board(c.Request().Context(), id)
	return respond(c, board, err)
}

func (s *Server) listCommits(c echo.Context, id int64) error {
	var page struct {
		Commits []db.Commit `json:"commits"`
		Total   int64       `json:"total"`
	}
	group, ctx := errgroup.WithContext(c.Request().Context())
	group.Go(func() (err error) {
		page.Commits, err = s.Queries.ListCommits(ctx, id)
		return err
	})
	group.Go(func() (err error) {
		page.Total, err = s.Projects.CommitTotal(ctx, id)
		return err
	})
	err := group.Wait()
	return respond(c, page, err)
}

func (s *Server) exportIssues(c echo.Context, id int64) error {
	table, err := s.Projects.Export(c.Request().Context(), id)
	if err != nil {
		return err
	}
	return c.String(http.StatusOK, table)
}

func (s *Server) getIssue(c echo.Context, id int64) error {
	var detail struct {
		Issue    db.Issue     `json:"issue"`
		Comments []db.Comment `json:"comments"`
	}
	s.Trending.Record(id)
	group, ctx := errgroup.WithContext(c.Request().Context())
	group.Go(func() (err error) {
		detail.Issue, err = s.Queries.GetIssue(ctx, id)
		return err
	})
	group.Go(func() (err error) {
		detail.Comments, err = s.Queries.ListComments(ctx, id)
		return err
	})
	err := group.Wait()
	return respond(c, detail, err)
}

func (s *Server) listLinks(c echo.Context, id int64) error {
	s.Trending.Record(id)
	links, err := s.Issues.Links(c.Request().Context(), id)
	return respond(c, links, err)
}

func (s *Server) createTransition(c echo.Context, id int64) error {
	var request struct {
		State string `json:"state"`
	}
	if err := c.Bind(&request); err != nil {
		return err
	}
	if !slices.Contains(service.States, request.State) {
		return echo.NewHTTPError(http.StatusBadRequest, "unknown state")
	}
	err := s.Issues.Transition(c.Request().Context(), id, middleware.UserID(c), request.State)
	return respond(c, request, err)
}

func (s *Server) createComment(c echo.Context, id int64) error {
	var request textRequest
	if err := c.Bind(&request); err != nil {
		return err
	}
	s.Trending.Record(id)
	commentID, err := s.Issues.Comment(c.Request().Context(), id, middleware.UserID(c), request.Text)
	return respond(c, echo.Map{"id": commentID}, err)
}

func (s *Server) createVote(c echo.Context, id int64) error {
	s.Trending.Record(id)
	err := s.Issues.Vote(c.Request().Context(), id)
	return respond(c, echo.Map{"id": id}, err)
}

func (s *Server) getArchived(c echo.Context, id int64) error {
	title, err := s.Queries.GetArchivedTitle(c.Request().Context(), id)
	return respond(c, echo.Map{"title": title}, err)
}

func (s *Server) getArticle(c echo.Context, id int64) error {
	return respond(c, echo.Map{"title": s.Editor.Article(id)}, nil)
}

func (s *Server) listTrending(c echo.Context) error {
	return respond(c, s.Trending.Top(), nil)
}

func (s *Server) preview(c echo.Context) error {
	var request textRequest
	if err := c.Bind(&request); err != nil {
		return err
	}
	html, err := s.Editor.Preview(c.Request().Context(), request.Text)
	return respond(c, echo.Map{"html": html}, err)
}

func (s *Server) unfurl(c echo.Context) error {
	title, err := s.Editor.Unfurl(c.Request().Context(), c.QueryParam("link"))
	return respond(c, echo.Map{"title": title}, err)
}
