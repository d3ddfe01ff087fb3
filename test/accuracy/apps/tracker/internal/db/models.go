package db

type User struct {
	ID      int64
	KeyHash []byte
}

type Project struct {
	ID          int64  `json:"id"`
	Name        string `json:"name"`
	CommitCount int64  `json:"commit_count"`
}

type Issue struct {
	ID         int64  `json:"id"`
	Title      string `json:"title"`
	State      string `json:"state"`
	AssigneeID int64  `json:"assignee_id"`
}

type Label struct {
	IssueID int64
	Name    string
}

type Comment struct {
	ID       int64  `json:"id"`
	AuthorID int64  `json:"author_id"`
	Body     string `json:"body"`
}

type Commit struct {
	ID      int64  `json:"id"`
	Subject string `json:"subject"`
}

type IssueViews struct {
	ID    int64 `json:"id"`
	Views int64 `json:"views"`
}
