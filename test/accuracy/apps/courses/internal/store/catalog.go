package store

import (
	"context"
	"strings"

	"accuracy.example/courses/internal/faults"
)

func (s *Store) Course(ctx context.Context, id int64) (Course, error) {
	return one[Course](s.query(ctx).Where("id = ?", id))
}

func (s *Store) CourseTitles(ctx context.Context) ([]Course, error) {
	return all[Course](s.query(ctx).Select("id", "title").Order("id"))
}

func (s *Store) PopularCourses(ctx context.Context) ([]Course, error) {
	return all[Course](s.query(ctx).Order("review_count DESC").Limit(10))
}

func (s *Store) Lesson(ctx context.Context, id int64) (Lesson, error) {
	return one[Lesson](s.query(ctx).Where("id = ?", id))
}

func (s *Store) Lessons(ctx context.Context, courseID int64) ([]Lesson, error) {
	return all[Lesson](s.query(ctx).Where("course_id = ?", courseID).Order("id"))
}

func (s *Store) LatestReviews(ctx context.Context, courseID int64) ([]Review, error) {
	return all[Review](s.query(ctx).Where("course_id = ? AND NOT hidden", courseID).Order("id DESC").Limit(10))
}

func (s *Store) CountReviews(ctx context.Context, courseID int64) (int64, error) {
	var total int64
	visible := s.query(ctx).Model(&Review{}).Where("course_id = ? AND NOT hidden", courseID)
	err := visible.Count(&total).Error // want review-total
	return total, err
}

// Certificate finds a certificate by its code, in any letter case.
func (s *Store) Certificate(ctx context.Context, code string) (Certificate, error) {
	if faults.On("certificate-code") {
		return one[Certificate](s.query(ctx).Where("lower(code) = lower(?)", code)) // want certificate-code
	}
	return one[Certificate](s.query(ctx).Where("code = ?", strings.ToUpper(code)))
}

// WeeklyStats reads a course's results from the reporting tables.
func (s *Store) WeeklyStats(ctx context.Context, courseID int64) ([]WeeklyStat, error) {
	reports := s
	if faults.On("report-database") {
		opened, err := Open(s.url) // want report-database
		if err != nil {
			return nil, err
		}
		defer opened.Close()
		reports = opened
	}
	return all[WeeklyStat](reports.query(ctx).Where("course_id = ?", courseID).Order("week"))
}
