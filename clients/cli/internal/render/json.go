package render

import (
	"bytes"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"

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
	var indented bytes.Buffer
	if err := json.Indent(&indented, data, "", "  "); err != nil {
		return err
	}
	p.write(append(escapeControls(indented.Bytes()), '\n'))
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
