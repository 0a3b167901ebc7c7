package render

import (
	"bytes"
	"fmt"
	"regexp"
	"slices"

	"github.com/go-json-experiment/json/jsontext"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
)

// JSON prints a response. protojson varies its spacing on purpose, so the
// result is indented again.
func JSON(p *Printer, message proto.Message) error {
	data, err := protojson.MarshalOptions{EmitDefaultValues: true}.Marshal(message)
	if err != nil {
		return err
	}
	indented, err := jsontext.AppendFormat(make([]byte, 0, 2*len(data)), data, jsontext.WithIndent("  "), jsontext.PreserveRawStrings(true), jsontext.AllowDuplicateNames(true))
	if err != nil {
		return err
	}
	p.write(append(escapeControls(indented), '\n'))
	return nil
}

var laxControls = regexp.MustCompile(`[\x{7f}-\x{9f}]`)

// escapeControls escapes the control characters that JSON allows in a string.
func escapeControls(data []byte) []byte {
	if !slices.ContainsFunc(data, func(b byte) bool { return b >= 0x7f }) {
		return data
	}
	return laxControls.ReplaceAllFunc(data, func(control []byte) []byte { return fmt.Appendf(nil, `\u%04x`, bytes.Runes(control)[0]) })
}
