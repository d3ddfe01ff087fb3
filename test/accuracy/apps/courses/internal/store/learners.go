package store

import (
	"context"
	"time"

	"gorm.io/gorm/clause"
)

func (s *Store) User(ctx context.Context, id int64) (User, error) {
	return one[User](s.query(ctx).Where("id = ?", id))
}

func (s *Store) UsersByPoints(ctx context.Context) ([]User, error) {
	return all[User](s.query(ctx).Select("id", "name", "points").Order("points DESC"))
}

func (s *Store) SetPoints(ctx context.Context, userID int64, points int) error {
	return s.query(ctx).Model(&User{ID: userID}).Update("points", points).Error
}

func (s *Store) SetLastLesson(ctx context.Context, userID, lessonID int64) error {
	return s.query(ctx).Model(&User{ID: userID}).Update("last_lesson_id", lessonID).Error
}

// Position returns how far a learner has watched a lesson, which is zero if they have not started it.
func (s *Store) Position(ctx context.Context, userID, lessonID int64) (Position, error) {
	var position Position
	query := s.query(ctx).Where("user_id = ? AND lesson_id = ?", userID, lessonID)
	err := query.Limit(1).Find(&position).Error // want syllabus-progress
	return position, err
}

func (s *Store) Positions(ctx context.Context, userID int64) ([]Position, error) {
	return all[Position](s.query(ctx).Where("user_id = ?", userID))
}

func (s *Store) SavePosition(ctx context.Context, position Position) error {
	return s.query(ctx).Clauses(clause.OnConflict{UpdateAll: true}).Create(&position).Error
}

func (s *Store) AddWatchTime(ctx context.Context, shard, seconds int64) error {
	locking := clause.Locking{Strength: clause.LockingStrengthUpdate}
	total, err := one[WatchTotal](s.query(ctx).Clauses(locking).Where("shard = ?", shard)) // want watch-total
	if err != nil {
		return err
	}
	return s.query(ctx).Model(&total).Where("shard = ?", shard).Update("seconds", total.Seconds+seconds).Error
}

func (s *Store) SaveEnrollment(ctx context.Context, enrollment Enrollment) error {
	return s.query(ctx).Clauses(clause.OnConflict{UpdateAll: true}).Create(&enrollment).Error
}

func (s *Store) Enrollments(ctx context.Context, courseID int64) ([]Enrollment, error) {
	return all[Enrollment](s.query(ctx).Where("course_id = ?", courseID)) // want reminder-scan
}

func (s *Store) EnrollmentsEnding(ctx context.Context, courseID int64, from, to time.Time) ([]Enrollment, error) {
	return all[Enrollment](s.query(ctx).Where("course_id = ? AND expires_at BETWEEN ? AND ?", courseID, from, to))
}

func (s *Store) AddComment(ctx context.Context, comment *Comment) error {
	return s.query(ctx).Create(comment).Error
}
