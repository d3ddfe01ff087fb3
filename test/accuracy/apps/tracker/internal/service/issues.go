package service

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgxpool"
	"golang.org/x/sync/errgroup"

	"accuracy.example/tracker/internal/cache"
	"accuracy.example/tracker/internal/db"
	"accuracy.example/tracker/internal/faults"
	"accuracy.example/tracker/internal/provider"
)

// maxMentions is how many people one comment may notify.
const maxMentions = 3

// States are the states of an issue.
var States = []string{"open", "started", "closed"}

// Issues reads and changes single issues.
type Issues struct {
	Pool     *pgxpool.Pool
	Queries  *db.Queries
	Cache    *cache.Cache
	Provider *provider.Client
}

// Link is a pull request that refers to an issue.
type Link struct {
	Number int64  `json:"number"`
	Status string `json:"status"`
}

// Transition moves an issue to a state, if the customer's workflow policy allows it.
func (s *Issues) Transition(ctx context.Context, id, actorID int64, state string) error {
	if !faults.On("transition-policy") {
		if err := s.checkPolicy(ctx, id, state); err != nil {
			return err
		}
	}
	return db.InTx(ctx, s.Pool, func(q *db.Queries) error {
		issue, err := q.GetIssue(ctx, id)
		if err != nil {
			return err
		}
		if faults.On("transition-policy") {
			if err := s.checkPolicy(ctx, id, state); err != nil { // want transition-policy
				return err
			}
		}
		return q.SetIssueState(ctx, issue.ID, actorID, state)
	})
}

func (s *Issues) checkPolicy(ctx context.Context, id int64, state string) error {
	result, err := s.Provider.Get(ctx, fmt.Sprintf("/policy/%d/%s", id, state)) // want transition-policy
	if err == nil && !result.OK {
		return ErrDenied
	}
	return err
}

// Links returns an issue's pull requests with their present status.
func (s *Issues) Links(ctx context.Context, id int64) ([]Link, error) {
	var links []Link
	if faults.On("link-status") {
		err := s.Queries.EachLink(ctx, id, func(number int64) error {
			link := Link{Number: number}
			err := s.loadStatus(ctx, &link) // want link-status
			links = append(links, link)
			return err
		})
		return links, err
	}
	err := s.Queries.EachLink(ctx, id, func(number int64) error {
		links = append(links, Link{Number: number})
		return nil
	})
	if err != nil {
		return nil, err
	}
	group, ctx := errgroup.WithContext(ctx)
	for i := range links {
		group.Go(func() error {
			return s.loadStatus(ctx, &links[i])
		})
	}
	return links, group.Wait()
}

func (s *Issues) loadStatus(ctx context.Context, link *Link) error {
	result, err := s.Provider.Get(ctx, fmt.Sprintf("/pulls/%d", link.Number)) // want link-status
	link.Status = result.Text
	return err
}

// Comment adds a comment that is not spam, and notifies the first people whom it mentions.
func (s *Issues) Comment(ctx context.Context, id, authorID int64, body string) (int64, error) {
	verdict, err := s.Provider.Post(ctx, "/spam", []byte(body)) // want spam-backend
	if err != nil {
		return 0, err
	}
	if !verdict.OK {
		return 0, ErrDenied
	}
	commentID, err := s.Queries.CreateComment(ctx, id, authorID, body)
	if err != nil {
		return 0, err
	}
	return commentID, s.notify(ctx, body)
}

func (s *Issues) notify(ctx context.Context, body string) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	logins := make(chan string)
	go findMentions(ctx, body, logins) // want mention-scan
	var keys []string
	for login := range logins {
		keys = append(keys, "unread:"+login)
		if len(keys) == maxMentions {
			break
		}
	}
	return s.Cache.Increment(ctx, keys...)
}

func findMentions(ctx context.Context, body string, logins chan<- string) {
	defer close(logins)
	for _, word := range strings.Fields(body) {
		login, found := strings.CutPrefix(word, "@")
		if !found {
			continue
		}
		if faults.On("mention-scan") {
			logins <- login // want mention-scan
			continue
		}
		select {
		case logins <- login:
		case <-ctx.Done():
			return
		}
	}
}

// Vote adds a vote to an issue.
func (s *Issues) Vote(ctx context.Context, id int64) error {
	return s.Cache.Increment(ctx, cache.Key("votes", id))
}
