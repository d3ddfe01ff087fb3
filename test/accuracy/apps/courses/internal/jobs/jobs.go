// Package jobs holds the work that is done outside requests.
package jobs

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"accuracy.example/courses/internal/cache"
	"accuracy.example/courses/internal/faults"
	"accuracy.example/courses/internal/store"
)

// timedCourses are those whose learners are reminded before their access ends.
var timedCourses = []int64{1, 2, 3}

// Start starts the periodic jobs.
func Start(ctx context.Context, db *store.Store, redis *cache.Cache) {
	for _, courseID := range timedCourses {
		go every(400*time.Millisecond, func() error { return refreshReminders(ctx, db, redis, courseID) })
	}
	if faults.On("popular-courses") {
		go every(time.Second, func() error { return refreshPopular(ctx, db, redis) })
	}
}

func every(interval time.Duration, job func() error) {
	for range time.Tick(interval) {
		if err := job(); err != nil {
			slog.Warn("a job failed", "error", err)
		}
	}
}

// refreshReminders publishes the enrollments that end within the hour, for the mailer.
func refreshReminders(ctx context.Context, db *store.Store, redis *cache.Cache, courseID int64) error {
	from := time.Now()
	to := from.Add(time.Hour)
	var due []store.Enrollment
	var err error
	if faults.On("reminder-scan") {
		due, err = db.Enrollments(ctx, courseID) // want reminder-scan
		due = slices.DeleteFunc(due, func(e store.Enrollment) bool {
			return e.ExpiresAt.Before(from) || e.ExpiresAt.After(to)
		})
	} else {
		due, err = db.EnrollmentsEnding(ctx, courseID, from, to)
	}
	if err != nil {
		return err
	}
	return redis.Set(ctx, fmt.Sprint("reminders:", courseID), due, time.Minute)
}

func refreshPopular(ctx context.Context, db *store.Store, redis *cache.Cache) error {
	courses, err := db.PopularCourses(ctx)
	if err != nil {
		return err
	}
	return redis.Set(ctx, "popular", courses, time.Minute)
}
