package main

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"
)

// report prints rows as they are measured.
type report struct{ missed int }

const rowFormat = "  %-34s %10s  %-11s %-7s %s\n"

func (*report) heading(text string) { fmt.Printf("\n%s\n", text) }

// note prints a row that has no target.
func (*report) note(name, figure, detail string) {
	fmt.Printf(rowFormat, name, figure, "", "", detail)
}

func (r *report) atLeast(name string, figure, target float64, unit, detail string) {
	r.judge(name, short(figure)+unit, "≥ "+short(target)+unit, figure >= target, detail)
}

func (r *report) atMost(name string, figure, target float64, unit, detail string) {
	r.judge(name, short(figure)+unit, "≤ "+short(target)+unit, figure <= target, detail)
}

func (r *report) judge(name, figure, target string, met bool, detail string) {
	verdict := "met"
	if !met {
		verdict = "MISSED"
		r.missed++
	}
	fmt.Printf(rowFormat, name, figure, target, verdict, detail)
}

// short gives a number three digits, or all that it has before the point.
func short(n float64) string {
	if n < 999 {
		return strconv.FormatFloat(n, 'g', 3, 64)
	}
	text := strconv.FormatFloat(n, 'f', 0, 64)
	for i := len(text) - 3; i > 0; i -= 3 {
		text = text[:i] + "," + text[i:]
	}
	return text
}

// quantile sorts values.
func quantile[T cmp.Ordered](values []T, q float64) T {
	slices.Sort(values)
	return values[int(q*float64(len(values)))]
}

// median measures several times.
func median(runs int, measure func() (float64, error)) (_ float64, err error) {
	figures := make([]float64, runs)
	for i := range figures {
		if figures[i], err = measure(); err != nil {
			return 0, err
		}
	}
	return quantile(figures, 0.5), nil
}
