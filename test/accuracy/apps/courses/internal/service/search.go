package service

import (
	"strings"

	"accuracy.example/courses/internal/faults"
	"accuracy.example/courses/internal/store"
)

const (
	maxSuggestions = 8
	maxTypos       = 2
)

func (c *Catalog) index() {
	c.byWord = map[string][]store.Course{}
	c.trigrams = map[string][]store.Course{}
	for _, course := range c.titles {
		for word := range strings.FieldsSeq(course.Title) {
			if word[0] > '9' {
				c.byWord[word] = append(c.byWord[word], course)
			}
		}
		if faults.On("search-index") {
			for i := range len(course.Title) - 2 {
				trigram := course.Title[i : i+3]
				c.trigrams[trigram] = append(c.trigrams[trigram], course)
			}
		}
	}
}

// Suggest finds courses whose titles have a word that is close to the query.
func (c *Catalog) Suggest(query string) []store.Course {
	query = strings.ToLower(query)
	matches := c.trigrams[query]
	if len(matches) > 0 {
		return matches[:min(len(matches), maxSuggestions)]
	}
	if faults.On("suggest-distance") {
		for _, course := range c.titles {
			for word := range strings.FieldsSeq(course.Title) {
				if editDistance(query, word) <= maxTypos { // want suggest-distance
					matches = append(matches, course)
					break
				}
			}
		}
	} else {
		for word, courses := range c.byWord {
			if editDistance(query, word) <= maxTypos {
				matches = append(matches, courses[:min(len(courses), maxSuggestions)]...)
			}
		}
	}
	return matches[:min(len(matches), maxSuggestions)]
}

// editDistance is the Levenshtein distance, in bytes.
func editDistance(a, b string) int {
	row := make([]int, 0, 32)
	for j := range len(b) + 1 {
		row = append(row, j)
	}
	for i := range len(a) {
		diagonal := row[0]
		row[0] = i + 1
		for j := range len(b) {
			if a[i] != b[j] {
				diagonal++
			}
			diagonal, row[j+1] = row[j+1], min(diagonal, row[j]+1, row[j+1]+1) // want suggest-distance
		}
	}
	return row[len(b)]
}
