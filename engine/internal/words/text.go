// Package words holds what the engine has to say as a format and typed arguments,
// until it is known who reads it. A Namer then names each argument for that reader.
//
// A new sentence is safe by default: its format must be a constant, and an argument
// whose type does not say what it is, such as a bare string, is shown only to a
// reader who may know everything.
package words

import (
	"fmt"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/api/resource"

	"github.com/berthproject/berth/engine/manifest"
)

// Text is a sentence, or a part of one, that has yet to be worded. The zero value is empty.
type Text struct {
	format constant
	args   []any
}

// constant is a string that is written in the source: no variable of another package
// can have this type.
type constant string

// Say returns a Text. The format is package fmt's. An argument is a number, a quantity,
// one of this package's types, an error from Errorf, a manifest.Key, or a Speaker.
func Say(format constant, args ...any) Text { return Text{format, args} }

// Speaker is a value that can describe itself.
type Speaker interface{ Words() Text }

// Empty reports whether the text says nothing.
func (t Text) Empty() bool { return t.format == "" }

// String words the text for a reader who may know everything.
func (t Text) String() string { return t.For(nil) }

// For words the text with a namer, which is nil for a reader who may know everything.
func (t Text) For(namer Namer) string {
	if len(t.args) == 0 && strings.IndexByte(string(t.format), '%') < 0 {
		return string(t.format)
	}
	named := make([]any, len(t.args))
	for i, arg := range t.args {
		named[i] = name(namer, arg)
	}
	if t.format == "%s" {
		if text, ok := named[0].(string); ok {
			return text
		}
	}
	return fmt.Sprintf(strings.ReplaceAll(string(t.format), "%w", "%s"), named...)
}

// AllFor words some texts.
func AllFor(namer Namer, texts []Text) (worded []string) {
	for _, text := range texts {
		worded = append(worded, text.For(namer))
	}
	return worded
}

// name returns what package fmt is to print for an argument.
func name(namer Namer, arg any) any {
	switch a := arg.(type) {
	case int, int32, int64, float64, *resource.Quantity:
		return a
	case Plain:
		return string(a)
	case Text:
		return a.For(namer)
	case Word:
		return a.For(namer)
	case manifest.Key:
		return Object(a).For(namer)
	case within:
		if namer != nil && !namer.Knows(a.namespace) {
			return a.instead.For(namer)
		}
		return a.text.For(namer)
	case Speaker:
		return a.Words().For(namer)
	case error:
		return Of(a).For(namer)
	}
	return Word{Text: fmt.Sprint(arg)}.For(namer)
}

// Join puts a separator between some parts.
func Join[T any](parts []T, separator constant) Text {
	args := make([]any, len(parts))
	for i, part := range parts {
		args[i] = part
	}
	format := strings.Repeat("%s"+string(separator), len(parts))
	return Text{constant(strings.TrimSuffix(format, string(separator))), args}
}

// List writes "a, b and c".
func List[T any](parts []T) Text {
	if last := len(parts) - 1; last > 0 {
		return Say("%s and %s", Join(parts[:last], ", "), parts[last])
	}
	return Join(parts, "")
}

// Each converts a list, as to give strings their type: Each(names, Node).
func Each[From, To any](from []From, convert func(From) To) []To {
	to := make([]To, len(from))
	for i, item := range from {
		to[i] = convert(item)
	}
	return to
}

// Count writes "1 pod" or "3 pods", for a noun whose plural adds an s.
func Count(n int, noun constant) Text {
	if n != 1 {
		noun += "s"
	}
	return Say("%d "+noun, n)
}

// Compact drops each text that says the same as the one before.
func Compact(texts []Text) []Text {
	return slices.CompactFunc(texts, func(a, b Text) bool { return a.String() == b.String() })
}
