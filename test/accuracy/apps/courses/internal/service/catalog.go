package service

import (
	"context"
	"fmt"

	"accuracy.example/courses/internal/cache"
	"accuracy.example/courses/internal/faults"
	"accuracy.example/courses/internal/jobs"
	"accuracy.example/courses/internal/store"
)

// Catalog describes the courses on offer.
type Catalog struct {
	db       *store.Store
	redis    *cache.Cache
	activity *jobs.Activity
	titles   []store.Course
	byWord   map[string][]store.Course
	trigrams map[string][]store.Course
}

func NewCatalog(ctx context.Context, db *store.Store, redis *cache.Cache, activity *jobs.Activity) (*Catalog, error) {
	titles, err := db.CourseTitles(ctx)
	if err != nil {
		return nil, err
	}
	catalog := &Catalog{db: db, redis: redis, activity: activity, titles: titles}
	catalog.index()
	return catalog, nil
}

func (c *Catalog) course(ctx context.Context, id int64) (store.Course, error) {
	return cache.Fetch(ctx, c.redis, fmt.Sprint("course:", id), func() (store.Course, error) {
		return c.db.Course(ctx, id)
	})
}

// View returns a course, and records that the learner has seen it.
func (c *Catalog) View(ctx context.Context, userID, courseID int64) (store.Course, error) {
	c.activity.Track(ctx, userID, "viewed", courseID)
	return c.course(ctx, courseID)
}

// Syllabus lists a course's lessons, with how much of each the learner has watched.
func (c *Catalog) Syllabus(ctx context.Context, userID, courseID int64) ([]store.Lesson, error) {
	lessons, err := c.db.Lessons(ctx, courseID)
	if err != nil {
		return nil, err
	}
	if faults.On("syllabus-progress") {
		for i, lesson := range lessons {
			position, err := c.db.Position(ctx, userID, lesson.ID) // want syllabus-progress
			if err != nil {
				return nil, err
			}
			lessons[i].Watched = position.Seconds
		}
		return lessons, nil
	}
	positions, err := c.db.Positions(ctx, userID)
	if err != nil {
		return nil, err
	}
	watched := make(map[int64]int, len(positions))
	for _, position := range positions {
		watched[position.LessonID] = position.Seconds
	}
	for i, lesson := range lessons {
		lessons[i].Watched = watched[lesson.ID]
	}
	return lessons, nil
}

// ReviewPage is the newest of a course's reviews, and how many it has in all.
type ReviewPage struct {
	Reviews []store.Review `json:"reviews"`
	Total   int64          `json:"total"`
}

func (c *Catalog) Reviews(ctx context.Context, courseID int64) (ReviewPage, error) {
	reviews, err := c.db.LatestReviews(ctx, courseID)
	if err != nil {
		return ReviewPage{}, err
	}
	if faults.On("review-authors") {
		for i := range min(len(reviews), 3) {
			author, err := c.db.User(ctx, reviews[i].UserID)
			if err != nil {
				return ReviewPage{}, err
			}
			reviews[i].Author = author.Name
		}
	}
	if faults.On("review-total") {
		total, err := c.db.CountReviews(ctx, courseID) // want review-total
		return ReviewPage{Reviews: reviews, Total: total}, err
	}
	course, err := c.course(ctx, courseID)
	return ReviewPage{Reviews: reviews, Total: course.ReviewCount}, err
}

func (c *Catalog) Stats(ctx context.Context, courseID int64) ([]store.WeeklyStat, error) {
	return c.db.WeeklyStats(ctx, courseID)
}

func (c *Catalog) Verify(ctx context.Context, code string) (store.Certificate, error) {
	return c.db.Certificate(ctx, code) // want certificate-code
}
