// Package faults reads the switches that select a variant of the service.
package faults

import (
	"fmt"
	"slices"
	"strings"
)

// The known switches.
const (
	InboxLookups     = "inbox-lookups"
	HistoryAnyCase   = "history-any-case"
	SurveyInTx       = "survey-in-tx"
	ShortLifetime    = "short-lifetime"
	AccountLock      = "account-lock"
	OrderedMail      = "ordered-mail"
	MacroReload      = "macro-reload"
	SharedForms      = "shared-forms"
	AuditUnbuffered  = "audit-unbuffered"
	EscalateAgain    = "escalate-again"
	TranslateSlots   = "translate-slots"
	SuggestScan      = "suggest-scan"
	ViewerHeartbeat  = "viewer-heartbeat"
	KeepAttachments  = "keep-attachments"
	WebhookBody      = "webhook-body"
	ExclusiveReindex = "exclusive-reindex"
)

var known = []string{
	InboxLookups, HistoryAnyCase, SurveyInTx, ShortLifetime, AccountLock, OrderedMail, MacroReload, SharedForms,
	AuditUnbuffered, EscalateAgain, TranslateSlots, SuggestScan, ViewerHeartbeat, KeepAttachments, WebhookBody,
	ExclusiveReindex,
}

var enabled = map[string]bool{}

// Load turns on the switches in a comma-separated list. Call it before starting any goroutine.
func Load(list string) error {
	for name := range strings.SplitSeq(list, ",") {
		name = strings.TrimSpace(name)
		if name == "" {
			continue
		}
		if !slices.Contains(known, name) {
			return fmt.Errorf("unknown switch %q in FAULTS", name)
		}
		enabled[name] = true
	}
	return nil
}

// On reports whether a switch is on.
func On(name string) bool { return enabled[name] }
