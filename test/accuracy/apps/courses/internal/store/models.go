package store

import "time"

type User struct {
	ID           int64  `json:"id"`
	Name         string `json:"name"`
	PasswordHash string `json:"-"`
	Points       int    `json:"points"`
}

type Course struct {
	ID          int64  `json:"id"`
	Title       string `json:"title"`
	Summary     string `json:"summary,omitempty"`
	PriceCents  int    `json:"price_cents"`
	ReviewCount int64  `json:"review_count"`
}

type Lesson struct {
	ID      int64  `json:"id"`
	Title   string `json:"title"`
	Watched int    `json:"watched" gorm:"-"`
}

type Position struct {
	UserID   int64 `json:"-" gorm:"primaryKey"`
	LessonID int64 `json:"lesson_id" gorm:"primaryKey"`
	Seconds  int   `json:"seconds"`
}

type WatchTotal struct {
	Shard   int64
	Seconds int64
}

type Enrollment struct {
	UserID    int64     `json:"user_id" gorm:"primaryKey"`
	CourseID  int64     `json:"course_id" gorm:"primaryKey"`
	Status    string    `json:"status"`
	Reference string    `json:"reference"`
	ExpiresAt time.Time `json:"expires_at"`
}

type Review struct {
	ID     int64  `json:"id"`
	UserID int64  `json:"user_id"`
	Stars  int    `json:"stars"`
	Author string `json:"author,omitempty" gorm:"-"`
}

type Comment struct {
	ID       int64  `json:"id"`
	LessonID int64  `json:"lesson_id"`
	UserID   int64  `json:"user_id"`
	Body     string `json:"body"`
}

type Certificate struct {
	Code     string `json:"code"`
	UserID   int64  `json:"user_id"`
	CourseID int64  `json:"course_id"`
}

type WeeklyStat struct {
	Week      int `json:"week"`
	Learners  int `json:"learners"`
	Completed int `json:"completed"`
}
