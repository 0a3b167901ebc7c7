// Package near tells a slip of the pen from the name of something else. It leans towards
// "something else": us-east-1d is no misspelling of us-east-1a, nor arm64 of amd64.
package near

import (
	"iter"
	"path"
	"slices"
	"strings"
	"unicode"
)

// synonyms has what people write, by what they mean. Both are without case or punctuation.
var synonyms = map[string]string{
	"x8664": "amd64", "x64": "amd64", "aarch64": "arm64",
	"master": "controlplane", "preemptible": "spot",
	"": "true", "yes": "true", "enabled": "true",
}

func wordsOf(name string) []string {
	return strings.FieldsFunc(strings.ToLower(name), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func meaning(words []string) string {
	joined := strings.Join(words, "")
	if meant, known := synonyms[joined]; known {
		return meant
	}
	return joined
}

// Name reports whether two names differ only in case and punctuation, by a synonym, or
// by a typing error in one word.
func Name(a, b string) bool {
	x, y := wordsOf(a), wordsOf(b)
	if meaning(x) == meaning(y) {
		return true
	}
	for len(x) > 1 && len(y) > 1 && x[0] == y[0] {
		x, y = x[1:], y[1:]
	}
	for len(x) > 1 && len(y) > 1 && x[len(x)-1] == y[len(y)-1] {
		x, y = x[:len(x)-1], y[:len(y)-1]
	}
	return mistyped(strings.Join(x, ""), strings.Join(y, ""))
}

// mistyped is false of short words, and of words that begin differently, such as cpu and gpu. In a
// word with digits every character tells, so it counts only a swap within a long run of letters.
func mistyped(a, b string) bool {
	shorter := min(len(a), len(b))
	if shorter < 3 || a[0] != b[0] {
		return false
	}
	if strings.ContainsFunc(a+b, unicode.IsDigit) {
		x, y := a[strings.LastIndexFunc(a, unicode.IsDigit)+1:], b[strings.LastIndexFunc(b, unicode.IsDigit)+1:]
		return len(x) >= 5 && strings.TrimSuffix(a, x) == strings.TrimSuffix(b, y) && distance(x, y) == 1 &&
			slices.Equal(slices.Sorted(slices.Values([]byte(x))), slices.Sorted(slices.Values([]byte(y))))
	}
	return distance(a, b) <= 1+min(shorter/9, 1)
}

// Key is Name for the keys of labels and taints, whose prefix may be wrong or missing.
func Key(a, b string) bool { return Name(path.Base(a), path.Base(b)) }

// Part reports whether one name is the other with more words before or after it.
func Part(a, b string) bool {
	x, y := wordsOf(a), wordsOf(b)
	if len(x) > len(y) {
		x, y = y, x
	}
	return len(x) > 0 && (slices.Equal(x, y[:len(x)]) || slices.Equal(x, y[len(y)-len(x):]))
}

// Best returns the nearest of the names that exist and pass a test. Of equals it takes the first.
func Best(written string, existing iter.Seq[string], test func(a, b string) bool) (best string, found bool) {
	least := 0
	for name := range existing {
		if name == written || !test(written, name) {
			continue
		}
		if d := distance(written, name); !found || d < least {
			best, least, found = name, d, true
		}
	}
	return best, found
}

// distance counts the letters to add, drop, change or swap with a neighbour.
func distance(a, b string) int {
	var before, last []int
	for i := range len(a) + 1 {
		row := make([]int, len(b)+1)
		for j := range row {
			switch {
			case i == 0 || j == 0:
				row[j] = i + j
			case a[i-1] == b[j-1]:
				row[j] = last[j-1]
			default:
				row[j] = 1 + min(last[j], row[j-1], last[j-1])
				if i > 1 && j > 1 && a[i-1] == b[j-2] && a[i-2] == b[j-1] {
					row[j] = min(row[j], 1+before[j-2])
				}
			}
		}
		before, last = last, row
	}
	return last[len(b)]
}
