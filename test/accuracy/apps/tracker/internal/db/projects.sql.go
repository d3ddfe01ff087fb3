package db

import "context"

const getUserByLogin = `-- name: GetUserByLogin :one
SELECT id, key_hash FROM users WHERE login = $1
`

func (q *Queries) GetUserByLogin(ctx context.Context, login string) (User, error) {
	row := q.db.QueryRow(ctx, getUserByLogin, login)
	var i User
	err := row.Scan(&i.ID, &i.KeyHash)
	return i, err
}

const getProject = `-- name: GetProject :one
SELECT id, name, commit_count FROM projects WHERE id = $1
`

func (q *Queries) GetProject(ctx context.Context, id int64) (Project, error) {
	row := q.db.QueryRow(ctx, getProject, id)
	var i Project
	err := row.Scan(&i.ID, &i.Name, &i.CommitCount)
	return i, err
}

const countRecentInState = `-- name: CountRecentInState :one
SELECT count(*) FROM (SELECT state FROM issues WHERE project_id = $1 ORDER BY id DESC LIMIT 50) r WHERE state = $2
`

func (q *Queries) CountRecentInState(ctx context.Context, projectID int64, state string) (int64, error) {
	row := q.db.QueryRow(ctx, countRecentInState, projectID, state)
	var i int64
	err := row.Scan(&i)
	return i, err
}

const listCommits = `-- name: ListCommits :many
SELECT id, subject FROM commits WHERE project_id = $1 AND NOT is_merge ORDER BY id DESC LIMIT 20
`

func (q *Queries) ListCommits(ctx context.Context, projectID int64) ([]Commit, error) {
	rows, err := q.db.Query(ctx, listCommits, projectID)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	var items []Commit
	for rows.Next() {
		var i Commit
		if err := rows.Scan(&i.ID, &i.Subject); err != nil {
			return nil, err
		}
		items = append(items, i)
	}
	return items, rows.Err()
}

const countCommits = `-- name: CountCommits :one
SELECT count(*) FROM commits WHERE project_id = $1 AND NOT is_merge
`

func (q *Queries) CountCommits(ctx context.Context, projectID int64) (int64, error) {
	row := q.db.QueryRow(ctx, countCommits, projectID) // want commit-total
	var i int64
	err := row.Scan(&i)
	return i, err
}

const claimReminder = `-- name: ClaimReminder :one
UPDATE reminders SET sent_at = now()
WHERE issue_id = (SELECT issue_id FROM reminders ORDER BY sent_at LIMIT 1 FOR UPDATE SKIP LOCKED)
RETURNING issue_id
`

func (q *Queries) ClaimReminder(ctx context.Context) (int64, error) {
	row := q.db.QueryRow(ctx, claimReminder)
	var i int64
	err := row.Scan(&i)
	return i, err
}
