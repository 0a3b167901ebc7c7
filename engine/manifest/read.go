package manifest

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"maps"
	"regexp"
	"slices"
	"sync/atomic"
	"unicode/utf8"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/berthproject/berth/engine/internal/documents"
	"github.com/berthproject/berth/engine/internal/limit"
	"github.com/berthproject/berth/engine/internal/parallel"
)

// Source is something to read objects from.
type Source struct {
	// Name is what errors and warnings call it.
	Name string
	// Namespace is given to objects that name none. Empty means "default".
	Namespace string
	// Data is YAML or JSON: UTF-8, or UTF-16 with a byte-order mark.
	Data []byte
	// Rest, if not nil, has what follows Data. Little of it is held at a time.
	Rest io.Reader
	// Protobuf, when set, says that Data is instead one encoded object of this kind.
	Protobuf Kind
	// Stop, if not nil, is asked before each document or list item, and an error
	// from it ends the reading. It may block.
	Stop func() error
	// Survey has the report list the Strangers.
	Survey bool
	// Whole keeps what is never stored, such as containers' env. Such objects are for
	// sending to an API server, and must not go in an inventory.
	Whole bool
}

// maxWarnings keeps one mistake in 100,000 pods from burying the answer.
const maxWarnings = 100

// Report collects what reading passed over. The zero value is ready to use.
type Report struct {
	// Skipped counts, by kind, the objects that have no bearing on placement.
	Skipped map[string]int32
	// Strangers are those of them that are custom resources, if their source asks.
	Strangers []Stranger

	warnings []string
	unlisted int
	aliased  int64 // what YAML aliases have added, to all the sources that share the report
}

// Warn adds a warning.
func (r *Report) Warn(format string, args ...any) {
	if len(r.warnings) == maxWarnings {
		r.unlisted++
		return
	}
	r.warnings = append(r.warnings, fmt.Sprintf(format, args...))
}

// Warnings returns the first hundred warnings, and then a count of the rest.
func (r *Report) Warnings() []string {
	if r.unlisted == 0 {
		return r.warnings
	}
	return append(r.warnings[:maxWarnings:maxWarnings], fmt.Sprintf("and %d more warnings", r.unlisted))
}

// Read decodes every object in a source and returns what convert makes of each,
// in the source's order. convert is called from several goroutines, and lets a
// caller keep less than the decoded object: 100,000 real pods take 635 MB.
//
// The first error stops the reading, and names the source, line and object.
func Read[T any](source Source, report *Report, convert func(Object) (T, error)) ([]T, error) {
	return ReadLines(source, report, func(object Object, _ int) (T, error) { return convert(object) })
}

// ReadLines is Read for a caller that wants the line at which each object's
// document or list item begins. It is 0 for protobuf.
//
// Deprecated: only Berth's own packages need this.
func ReadLines[T any](source Source, report *Report, convert func(object Object, line int) (T, error)) ([]T, error) {
	return ReadPlaced(source, report, func(object Object, place Place) (T, error) { return convert(object, place.Line) })
}

// ReadPlaced is Read for a caller that wants to know where each object is.
func ReadPlaced[T any](source Source, report *Report, convert func(Object, Place) (T, error)) ([]T, error) {

	at := func(p piece) func(Object) (T, error) {
		return func(object Object) (T, error) { return convert(object, p.place(&source)) }
	}
	name := cmp.Or(source.Name, "manifest")
	if source.Protobuf != "" {
		object, err := decodeProtobuf(source.Protobuf, source.Data)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		value, err := accept(object, &source, 0, at(piece{}))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", name, err)
		}
		return []T{value}, nil
	}

	var windows [][]T
	var aliased atomic.Int64
	var located error // it names its own place
	aliased.Store(report.aliased)
	before, noted := 0, *report
	noted.Skipped = maps.Clone(report.Skipped)
	empty, err := eachWindow(&source, func(pieces []piece) error {
		if before+len(pieces) > limit.Objects {
			return errTooManyObjects
		}
		findings := make([]findings, len(pieces))
		values := make([][]T, len(pieces))
		located = parallel.Each(len(pieces), func(i int) error {
			if source.Stop != nil {
				if err := source.Stop(); err != nil {
					return err
				}
			}
			findings[i].surveying = source.Survey
			err := pieces[i].decode(&aliased, &findings[i], func(object Object) error {
				value, err := accept(object, &source, before+i+len(values[i]), at(pieces[i]))
				values[i] = append(values[i], value)
				return err
			})
			if err != nil {
				return fmt.Errorf("%s:%d: %w", name, pieces[i].line, err)
			}
			return nil
		})
		windows, before = append(windows, slices.Concat(values...)), before+len(pieces)
		for i := range findings {
			noted.add(&findings[i], &source, name, pieces[i])
		}
		return located
	})
	if err != nil {
		return nil, cmp.Or(located, fmt.Errorf("%s: %w", name, err))
	}
	if *report, report.aliased = noted, aliased.Load(); empty {
		report.Warn("%s is empty", name) // as a failed export leaves it
	}
	return slices.Concat(windows...), nil
}

// Text returns a source that is no manifest as UTF-8.
func (s Source) Text() ([]byte, error) { return toUTF8(s.Data) }

func (r *Report) add(found *findings, source *Source, name string, from piece) {
	for _, warning := range found.warnings {
		r.Warn("%s:%d: %s", name, from.line, warning)
	}
	for _, stranger := range found.strangers {
		stranger.Key.Namespace, stranger.Place = cmp.Or(stranger.Key.Namespace, source.Namespace, "default"), from.place(source)
		r.Strangers = append(r.Strangers, stranger)
	}
	for _, kind := range found.skipped {
		if r.Skipped == nil {
			r.Skipped = map[string]int32{}
		}
		r.Skipped[kind]++
	}
}

// toUTF8 follows a byte-order mark. Text that has none is not copied.
func toUTF8(data []byte) ([]byte, error) {
	if len(data) == 0 || data[0] < utf8.RuneSelf {
		return data, nil
	}
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return text, err
}

// findings is what decoding one piece passed over.
type findings struct {
	warnings []string
	skipped  []string // kinds

	surveying bool
	strangers []Stranger
}

func (f *findings) warn(format string, args ...any) {
	f.warnings = append(f.warnings, fmt.Sprintf(format, args...))
}

// accept completes a decoded object and converts it. position tells apart the
// objects that leave their name to the server.
func accept[T any](object Object, source *Source, position int, convert func(Object) (T, error)) (value T, err error) {
	kind := KindOf(object)
	switch {
	case object.GetName() != "":
	case object.GetGenerateName() != "":
		object.SetName(fmt.Sprint(object.GetGenerateName(), position))
	default:
		return value, fmt.Errorf("%s: metadata.name is missing", kind)
	}
	if kind.Namespaced() {
		object.SetNamespace(cmp.Or(object.GetNamespace(), source.Namespace, "default"))
	} else {
		object.SetNamespace("")
	}
	if err = checkCounts(object); err == nil {
		if setDefaults(object); !source.Whole {
			strip(object)
		}
		value, err = convert(object)
	}
	if err != nil {
		return value, fmt.Errorf("%s: %w", KeyOf(object), err)
	}
	return value, nil
}

// Normalize gives an object that did not come through Read the same treatment:
// it fills in the API server's defaults and removes what is never stored.
func Normalize(object Object) {
	setDefaults(object)
	strip(object)
}

// piece is a part of a source that can be decoded by itself: a document, or an
// item of a list.
type piece struct {
	data   []byte
	line   int
	yaml   bool
	header header // for JSON its own; for YAML its list's, if it is an item
}

func (p piece) place(source *Source) Place { return Place{source.Name, p.line, p.template()} }

var helmSource = regexp.MustCompile(`\A\s*# Source: ([^\r\n]*[^\s])`)

// template returns what the comment says with which `helm template` begins a document.
func (p piece) template() string {
	if len(p.data) == 0 || !p.yaml {
		return ""
	}
	if match := helmSource.FindSubmatch(p.data); match != nil {
		return string(match[1])
	}
	return ""
}

func (p piece) decode(aliased *atomic.Int64, found *findings, emit func(Object) error) error {
	if !p.yaml {
		return decodeObject(p.data, p.header, 0, found, emit)
	}
	if !p.header.isList() && itemsLine.Match(p.data) && versionLine.Match(p.data) && !kindLine.Match(p.data) {
		return errors.New(`this list has no "kind", which kubectl writes last: is the file cut short?`)
	}
	data, err := yamlToJSON(p, aliased, found)
	if err != nil {
		return err
	}
	return decodeAll(data, p.header, 0, found, emit)
}

var jsonStart = regexp.MustCompile(`\A\s*(\{\s*"|\[\s*[{\]])`)

var errTooManyObjects = limit.Errorf("the documents and list items are over the limit of %d", limit.Objects)

// cut divides a text, which begins on some line, into pieces without decoding them.
func cut(text []byte, firstLine int, stop func() error) ([]piece, error) {
	text, err := withoutLogs(text, firstLine)
	if err != nil {
		return nil, err
	}
	var pieces []piece
	for document, line := range documents.All(text) {
		var items []piece
		if line += firstLine - 1; !jsonStart.Match(document) {
			items = cutYAML(document, line)
		} else if items, err = cutJSON(document, line, header{}, stop); err != nil {
			return nil, err
		}
		if len(pieces)+len(items) > limit.Objects {
			return nil, errTooManyObjects
		}
		pieces = append(pieces, items...)
	}
	return pieces, nil
}

const logsStart = "\n==== START logs for "

// withoutLogs blanks the container logs that `kubectl cluster-info dump` prints
// between its lists, keeping line numbers.
func withoutLogs(text []byte, firstLine int) ([]byte, error) {
	const start, end = logsStart, "==== END logs for "
	var kept []byte
	for {
		before, rest, found := bytes.Cut(text, []byte(start))
		if !found && kept == nil {
			return text, nil
		}
		kept = append(kept, before...)
		if !found {
			return kept, nil
		}
		subject, _, _ := bytes.Cut(rest, newline)
		var logs []byte
		logs, text, found = bytes.Cut(rest, append([]byte(end), bytes.TrimSpace(subject)...))
		if !found {
			return nil, fmt.Errorf("line %d: these logs never end: is the file cut short?", firstLine+1+bytes.Count(kept, newline))
		}
		kept = append(kept, bytes.Repeat(newline, 1+bytes.Count(logs, newline))...)
	}
}

var newline = []byte("\n")
