package service

import (
	"context"
	"log/slog"
	"time"

	"accuracy.example/rentals/internal/partner"
)

func (s *Service) startWorkers(ctx context.Context) {
	mailers := 32
	if s.faults.SingleMailer {
		mailers = 1 // want single-mailer
	}
	for range mailers {
		go s.deliverMail(ctx)
	}
	expiryInterval := time.Minute
	if s.faults.ExpireUnpaidOften {
		expiryInterval = 500 * time.Millisecond
	}
	go every(ctx, expiryInterval, "expire unpaid bookings", s.bookings.ExpireUnpaid)
	go every(ctx, 2*time.Second, "refresh promotions", s.refreshPromotions)
}

// every runs job at once, and then at each interval until ctx ends.
func every(ctx context.Context, interval time.Duration, name string, job func(context.Context) error) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for ctx.Err() == nil {
		if err := job(ctx); err != nil {
			slog.Warn("a job failed", "job", name, "error", err)
		}
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
}

// queueMail waits for room in the outbox, since guests rely on these emails.
func (s *Service) queueMail(ctx context.Context, template, reference string) error {
	select { // want single-mailer
	case s.outbox <- partner.Mail{Template: template, Reference: reference}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *Service) deliverMail(ctx context.Context) {
	for {
		select {
		case mail := <-s.outbox:
			if err := s.partners.SendMail(ctx, mail); err != nil { // want single-mailer
				slog.Warn("sending an email failed", "reference", mail.Reference, "error", err)
			}
		case <-ctx.Done():
			return
		}
	}
}

func (s *Service) refreshPromotions(ctx context.Context) error {
	if s.faults.PromotionsLocked {
		s.promotionsMu.Lock()                     // want promotions-locked
		defer s.promotionsMu.Unlock()             // want promotions-locked
		latest, err := s.partners.Promotions(ctx) // want promotions-locked
		if err == nil {
			s.promotions = latest
		}
		return err
	}
	latest, err := s.partners.Promotions(ctx)
	if err != nil {
		return err
	}
	s.promotionsMu.Lock()
	defer s.promotionsMu.Unlock()
	s.promotions = latest
	return nil
}

func (s *Service) percentOff(destination string) int64 {
	s.promotionsMu.RLock()
	defer s.promotionsMu.RUnlock()
	return s.promotions[destination]
}
