package db

import "context"

const getIssue = `-- name: GetIssue :one
SELECT id, title, state, assignee_id FROM issues WHERE id = $1
`

func (q *Queries) GetIssue(ctx context.Context, id int64) (Issue, error) {
	row := q.db.QueryRow(ctx, getIssue, id)
	var i Issue
	err := row.Scan(&i.ID, &i.Title, &i.State, &i.AssigneeID)
	return i, err
}

const listIssues = `-- name: ListIssues :many
SELECT id, title, state, assignee_id FROM issues WHERE project_id = $1 ORDER BY project_id, id LIMIT $2
`

func (q *Queries) ListIssues(ctx context.Context, projectID int64, limit int32) ([]Issue, error) {
	rows, err := q.db.Query(ctx, listIssues, projectID, limit)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var items []Issue
	for rows.Next() {
		var i Issue
		if err := rows.Scan(&i.ID, &i.Title, &i.State, &i.AssigneeID); err != nil {
			return nil, err
		}
		items = append(items, i)
	}
	return items, rows.Err()
}

const listIssueViews = `-- name: ListIssueViews :many
SELECT id, views FROM issues
`

func (q *Queries) ListIssueViews(ctx context.Context) ([]IssueViews, error) {
	rows, err := q.db.Query(ctx, listIssueViews)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var items []IssueViews
	for rows.Next() {
		var i IssueViews
		if err := rows.Scan(&i.ID, &i.Views); err != nil {
			return nil, err
		}
		items = append(items, i)
	}
	return items, rows.Err()
}

const setIssueState = `-- name: SetIssueState :exec
WITH changed AS (UPDATE issues SET state = $3 WHERE id = $1 RETURNING id)
INSERT INTO transitions (issue_id, actor_id, state) SELECT id, $2, $3 FROM changed
`

func (q *Queries) SetIssueState(ctx context.Context, id, actorID int64, state string) error {
	_, err := q.db.Exec(ctx, setIssueState, id, actorID, state)
	return err
}

const listLabels = `-- name: ListLabels :many
SELECT name FROM labels WHERE issue_id = $1
`

func (q *Queries) ListLabels(ctx context.Context, issueID int64) ([]string, error) {
	rows, err := q.db.Query(ctx, listLabels, issueID) // want list-labels
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var items []string
	for rows.Next() {
		var i string
		if err := rows.Scan(&i); err != nil {
			return nil, err
		}
		items = append(items, i)
	}
	return items, rows.Err()
}

const listLabelsForIssues = `-- name: ListLabelsForIssues :many
SELECT issue_id, name FROM labels WHERE issue_id = ANY($1)
`

func (q *Queries) ListLabelsForIssues(ctx context.Context, issueIDs []int64) ([]Label, error) {
	rows, err := q.db.Query(ctx, listLabelsForIssues, issueIDs)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var items []Label
	for rows.Next() {
		var i Label
		if err := rows.Scan(&i.IssueID, &i.Name); err != nil {
			return nil, err
		}
		items = append(items, i)
	}
	return items, rows.Err()
}

const listComments = `-- name: ListComments :many
SELECT id, author_id, body FROM comments WHERE issue_id = $1 ORDER BY id DESC LIMIT 5
`

func (q *Queries) ListComments(ctx context.Context, issueID int64) ([]Comment, error) {
	rows, err := q.db.Query(ctx, listComments, issueID)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var items []Comment
	for rows.Next() {
		var i Comment
		if err := rows.Scan(&i.ID, &i.AuthorID, &i.Body); err != nil {
			return nil, err
		}
		items = append(items, i)
	}
	return items, rows.Err()
}

const createComment = `-- name: CreateComment :one
INSERT INTO comments (issue_id, author_id, body) SELECT id, $2, $3 FROM issues WHERE id = $1 RETURNING id
`

func (q *Queries) CreateComment(ctx context.Context, issueID, authorID int64, body string) (int64, error) {
	row := q.db.QueryRow(ctx, createComment, issueID, authorID, body)
	var i int64
	err := row.Scan(&i)
	return i, err
}

const getArchivedTitle = `-- name: GetArchivedTitle :one
SELECT archived_title($1)
`

func (q *Queries) GetArchivedTitle(ctx context.Context, id int64) (string, error) {
	row := q.db.QueryRow(ctx, getArchivedTitle, id)
	var i string
	err := row.Scan(&i)
	return i, err
}

const eachLink = `-- name: EachLink :iter
SELECT pull_number FROM links WHERE issue_id = $1
`

func (q *Queries) EachLink(ctx context.Context, issueID int64, fn func(pullNumber int64) error) error {
	rows, err := q.db.Query(ctx, eachLink, issueID)
	if err != nil {
		return err
	}
	defer rows.Close()
	for rows.Next() {
		var i int64
		if err := rows.Scan(&i); err != nil {
			return err
		}
		if err := fn(i); err != nil { // want link-status
			return err
		}
	}
	return rows.Err()
}
