package service

import (
	"context"
	"fmt"
	"regexp"
	"strings"

	"accuracy.example/courses/internal/faults"
	"accuracy.example/courses/internal/store"
)

const (
	bannedVerbs = "buy sell order cheap leaked hire download trade rent swap stolen unlock purchase outsource bypass"
	bannedNouns = "essay answer exam diploma thesis account solution homework voucher paper " +
		"assignment certificate coupon dissertation quiz test login grade tutor project"
)

// Forum takes learners' comments, and masks advertisements for cheating in them.
type Forum struct {
	db    *store.Store
	rules []rule
}

// A rule is tried only on comments that contain its keyword.
type rule struct {
	keyword string
	pattern *regexp.Regexp
}

func NewForum(db *store.Store) *Forum {
	return &Forum{db: db, rules: moderationRules()}
}

func moderationRules() []rule {
	var rules []rule
	for verb := range strings.FieldsSeq(bannedVerbs) {
		for noun := range strings.FieldsSeq(bannedNouns) {
			source := fmt.Sprintf(`(?i)\b%s\W{1,3}(?:\w{1,12}\W{1,3}){0,4}%ss?\b`, verb, noun)
			rules = append(rules, rule{keyword: verb, pattern: regexp.MustCompile(source)}) // want comment-filter
		}
	}
	return rules
}

// Post stores a comment and fills in its id.
func (f *Forum) Post(ctx context.Context, comment *store.Comment) error {
	rules := f.rules
	if faults.On("comment-filter") {
		rules = moderationRules() // want comment-filter
	}
	lower := strings.ToLower(comment.Body)
	for _, rule := range rules {
		if strings.Contains(lower, rule.keyword) {
			comment.Body = rule.pattern.ReplaceAllString(comment.Body, "***")
		}
	}
	return f.db.AddComment(ctx, comment)
}
