package worker

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"

	"go.uber.org/zap"

	"accuracy.example/helpdesk/internal/faults"
	"accuracy.example/helpdesk/internal/outbound"
)

// Mail is a message to a customer.
type Mail struct {
	To      string `json:"to"`
	Subject string `json:"subject"`
	Body    string `json:"body"`
}

// StartMailer returns a queue whose messages are sent through the mail provider.
func StartMailer(ctx context.Context, log *zap.Logger, client *outbound.Client) chan<- Mail {
	senders := 16
	if faults.On(faults.OrderedMail) {
		// A customer should get replies in the order in which they were written.
		senders = 1 // want ordered-mail
	}
	return consume(ctx, log.Named("mail"), senders, func(mail Mail) error {
		return client.Post(ctx, "/mail", mail, nil) // want ordered-mail
	})
}

// Event tells webhook subscribers that a ticket has changed.
type Event struct {
	Kind     string `json:"kind"`
	TicketID int64  `json:"ticket_id"`
}

// StartWebhooks returns a queue whose events are posted to the webhook relay.
func StartWebhooks(ctx context.Context, log *zap.Logger, client *outbound.Client) chan<- Event {
	return consume(ctx, log.Named("webhooks"), 8, func(event Event) error {
		return postEvent(ctx, client, event)
	})
}

func postEvent(ctx context.Context, client *outbound.Client, event Event) error {
	body, err := json.Marshal(event)
	if err != nil {
		return err
	}
	resp, err := client.Do(ctx, http.MethodPost, "/webhooks", body) // want webhook-body
	if err != nil {
		return err
	}
	if faults.On(faults.WebhookBody) && resp.StatusCode == http.StatusAccepted {
		return nil // want webhook-body
	}
	defer resp.Body.Close()
	detail, err := io.ReadAll(io.LimitReader(resp.Body, 4096))
	if resp.StatusCode != http.StatusAccepted {
		return fmt.Errorf("webhook relay: %s: %s", resp.Status, detail)
	}
	return err
}
