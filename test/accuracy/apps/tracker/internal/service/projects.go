package service

import (
	"context"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sync/errgroup"

	"accuracy.example/tracker/internal/cache"
	"accuracy.example/tracker/internal/db"
	"accuracy.example/tracker/internal/faults"
)

const (
	pageSize   = 100
	boardSize  = 200
	exportSize = 400
)

// Projects builds the views of a whole project.
type Projects struct {
	Queries *db.Queries
	Cache   *cache.Cache

	loaded sync.Map // It maps an id to a db.Project.
}

// ListedIssue is a row of the issue list.
type ListedIssue struct {
	Issue  db.Issue `json:"issue"`
	Labels []string `json:"labels"`
}

// Card is an issue on the board.
type Card struct {
	ID    int64 `json:"id"`
	Votes int64 `json:"votes"`
}

// Get returns a project.
func (s *Projects) Get(ctx context.Context, id int64) (db.Project, error) {
	if project, ok := s.loaded.Load(id); ok {
		return project.(db.Project), nil
	}
	project, err := s.Queries.GetProject(ctx, id)
	if err == nil && faults.On("project-cache") {
		s.loaded.Store(id, project)
	}
	return project, err
}

// StateCounts returns how many of the newest issues are in each state.
func (s *Projects) StateCounts(ctx context.Context, id int64) (map[string]int64, error) {
	counts := map[string]int64{}
	if !faults.On("state-counts") {
		return counts, nil
	}
	for _, state := range States {
		count, err := s.Queries.CountRecentInState(ctx, id, state)
		if err != nil {
			return nil, err
		}
		counts[state] = count
	}
	return counts, nil
}

// List returns the first page of issues, with their labels.
func (s *Projects) List(ctx context.Context, id int64) ([]ListedIssue, error) {
	issues, err := s.Queries.ListIssues(ctx, id, pageSize)
	if err != nil {
		return nil, err
	}
	page := make([]ListedIssue, len(issues))
	if faults.On("list-labels") {
		group, ctx := errgroup.WithContext(ctx)
		group.SetLimit(4)
		for i, issue := range issues {
			group.Go(func() error {
				labels, err := s.Queries.ListLabels(ctx, issue.ID) // want list-labels
				page[i] = ListedIssue{Issue: issue, Labels: labels}
				return err
			})
		}
		return page, group.Wait()
	}
	ids := make([]int64, len(issues))
	for i, issue := range issues {
		ids[i] = issue.ID
	}
	labels, err := s.Queries.ListLabelsForIssues(ctx, ids)
	if err != nil {
		return nil, err
	}
	byIssue := make(map[int64][]string, len(issues))
	for _, label := range labels {
		byIssue[label.IssueID] = append(byIssue[label.IssueID], label.Name)
	}
	for i, issue := range issues {
		page[i] = ListedIssue{Issue: issue, Labels: byIssue[issue.ID]}
	}
	return page, nil
}

// Board returns the cards in each state.
func (s *Projects) Board(ctx context.Context, id int64) (map[string][]Card, error) {
	issues, err := s.Queries.ListIssues(ctx, id, boardSize)
	if err != nil {
		return nil, err
	}
	keys := make([]string, len(issues))
	for i, issue := range issues {
		keys[i] = cache.Key("votes", issue.ID)
	}
	var votes []int64
	if faults.On("board-votes") {
		for _, key := range keys {
			count, err := s.Cache.Int(ctx, key) // want board-votes
			if err != nil {
				return nil, err
			}
			votes = append(votes, count)
		}
	} else {
		votes, err = s.Cache.Ints(ctx, keys)
		if err != nil {
			return nil, err
		}
	}
	columns := map[string][]Card{}
	for i, issue := range issues {
		columns[issue.State] = append(columns[issue.State], Card{ID: issue.ID, Votes: votes[i]})
	}
	return columns, nil
}

// CommitTotal returns the number of commits that are not merges.
func (s *Projects) CommitTotal(ctx context.Context, id int64) (int64, error) {
	if faults.On("commit-total") {
		return s.Queries.CountCommits(ctx, id) // want commit-total
	}
	project, err := s.Get(ctx, id)
	return project.CommitCount, err
}

// Export returns the first issues as a Markdown table.
func (s *Projects) Export(ctx context.Context, id int64) (string, error) {
	issues, err := s.Queries.ListIssues(ctx, id, exportSize)
	if err != nil {
		return "", err
	}
	const header = "| Issue | Title | State | Assignee |\n|---|---|---|---|\n"
	if faults.On("export-text") {
		table := header
		for _, issue := range issues {
			for _, piece := range rowPieces(issue) {
				table += piece // want export-text
			}
		}
		return table, nil
	}
	var table strings.Builder
	table.WriteString(header)
	for _, issue := range issues {
		for _, piece := range rowPieces(issue) {
			table.WriteString(piece)
		}
	}
	return table.String(), nil
}

func rowPieces(issue db.Issue) [9]string {
	id := strconv.FormatInt(issue.ID, 10)
	assignee := strconv.FormatInt(issue.AssigneeID, 10)
	return [9]string{"| #", id, " | ", issue.Title, " | ", issue.State, " | @user", assignee, " |\n"}
}
