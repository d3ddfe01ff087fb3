package worker

import (
	"context"
	"time"

	"go.uber.org/zap"

	"accuracy.example/helpdesk/internal/store"
)

const escalationBatch = 2500

// StartEscalation escalates each queue's overdue tickets at every interval.
func StartEscalation(ctx context.Context, log *zap.Logger, tickets store.Tickets, interval time.Duration) error {
	queues, err := tickets.Queues(ctx)
	for _, queue := range queues {
		go Every(ctx, log.Named("escalation"), interval, func(ctx context.Context) error {
			return escalateQueue(ctx, tickets, queue.ID)
		})
	}
	return err
}

// escalateQueue works through a queue's backlog, until a batch comes back short.
func escalateQueue(ctx context.Context, tickets store.Tickets, queueID int64) error {
	for {
		overdue, err := tickets.Overdue(ctx, queueID, escalationBatch) // want escalate-again
		if err != nil || len(overdue) == 0 {
			return err
		}
		ids := make([]int64, len(overdue))
		for i, ticket := range overdue {
			ids[i] = ticket.ID
		}
		err = tickets.Escalate(ctx, ids) // want escalate-again
		if err != nil || len(overdue) < escalationBatch {
			return err
		}
	}
}
