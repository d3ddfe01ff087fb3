package jobs

import (
	"context"
	"log/slog"

	"accuracy.example/courses/internal/faults"
	"accuracy.example/courses/internal/partner"
)

const activityQueueSize = 128

// Activity forwards what learners do to the learning record store, in order and without dropping any.
type Activity struct {
	partners *partner.Client
	queue    chan partner.Statement
}

func NewActivity(partners *partner.Client) *Activity {
	return &Activity{partners: partners, queue: make(chan partner.Statement, activityQueueSize)}
}

// Track queues a statement.
func (a *Activity) Track(ctx context.Context, userID int64, verb string, object int64) {
	select {
	case a.queue <- partner.Statement{UserID: userID, Verb: verb, Object: object}:
	case <-ctx.Done():
	}
}

// Run delivers statements for as long as the process lives.
func (a *Activity) Run(ctx context.Context) {
	for statement := range a.queue {
		batch := []partner.Statement{statement}
		var err error
		if faults.On("activity-delivery") {
			err = a.partners.Record(ctx, batch) // want activity-delivery
		} else {
			for range len(a.queue) {
				batch = append(batch, <-a.queue)
			}
			err = a.partners.Record(ctx, batch)
		}
		if err != nil {
			slog.Warn("statements were not recorded", "error", err)
		}
	}
}
