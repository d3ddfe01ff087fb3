package service

import (
	"context"
	"fmt"

	"accuracy.example/courses/internal/cache"
	"accuracy.example/courses/internal/faults"
	"accuracy.example/courses/internal/jobs"
	"accuracy.example/courses/internal/partner"
	"accuracy.example/courses/internal/store"
)

const (
	watchShards = 256
	// reportSeconds is how often a player reports its position.
	reportSeconds = 10
)

// Learning plays lessons and grades quizzes.
type Learning struct {
	db       *store.Store
	redis    *cache.Cache
	partners *partner.Client
	activity *jobs.Activity
	board    *Leaderboard
}

func NewLearning(db *store.Store, redis *cache.Cache, partners *partner.Client, activity *jobs.Activity,
	board *Leaderboard) *Learning {
	return &Learning{db: db, redis: redis, partners: partners, activity: activity, board: board}
}

// Play reports whether a lesson can be played, and records that the learner has started it.
func (l *Learning) Play(ctx context.Context, userID, lessonID int64) (bool, error) {
	l.activity.Track(ctx, userID, "played", lessonID)
	return l.partners.VideoReady(lessonID) // want video-status
}

func (l *Learning) Captions(ctx context.Context, lessonID int64) ([]string, error) {
	return l.partners.Captions(ctx, lessonID)
}

// SaveProgress stores a player's position, and adds the time watched since its last report to the platform's total.
func (l *Learning) SaveProgress(ctx context.Context, position store.Position) error {
	l.activity.Track(ctx, position.UserID, "progressed", position.LessonID)
	return l.db.InTx(ctx, func(tx *store.Store) error {
		var err error
		if faults.On("watch-total") {
			err = tx.AddWatchTime(ctx, 0, reportSeconds) // want watch-total
		} else {
			err = tx.AddWatchTime(ctx, position.UserID%watchShards, reportSeconds)
		}
		if err != nil {
			return err
		}
		if _, err := tx.Lesson(ctx, position.LessonID); err != nil {
			return err
		}
		if err := tx.SavePosition(ctx, position); err != nil {
			return err
		}
		return tx.SetLastLesson(ctx, position.UserID, position.LessonID)
	})
}

// Grade marks an attempt at a quiz, and returns the learner's new points.
func (l *Learning) Grade(ctx context.Context, userID, quizID int64, answers []int64) (int, error) {
	release, err := l.redis.Lease(ctx, fmt.Sprint("attempt:", userID, ":", quizID))
	if err != nil {
		return 0, err
	}
	defer release()
	correct := 0
	for question, answer := range answers {
		if answer == (quizID+int64(question))%4 {
			correct++
		}
	}
	points := l.board.Award(userID, correct)
	return points, l.db.SetPoints(ctx, userID, points)
}
